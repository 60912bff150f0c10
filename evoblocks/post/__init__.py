"""The Hayek4 paper: Post rules, string worlds, the compiled economy and the prover."""
