"""The Hayek economy. It knows nothing of blocks or of Post rules."""
