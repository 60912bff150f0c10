"""The compiled auction loop, for Post agents in string worlds."""
