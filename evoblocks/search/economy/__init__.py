"""The Hayek economy: one ledger, curriculum and audit, under two auction loops."""
