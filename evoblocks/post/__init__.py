"""Post production systems, and the compiled economy of Post agents."""
