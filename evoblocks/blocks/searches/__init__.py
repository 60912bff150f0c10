"""The searches for a T-R program that stacks blocks."""
