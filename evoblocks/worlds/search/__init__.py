"""Search for a T-R program in any world that names its features and actions."""
