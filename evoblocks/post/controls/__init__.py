"""What the economy of Post agents is compared with."""
