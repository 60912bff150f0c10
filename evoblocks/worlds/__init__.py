"""The table world, string worlds and the four-stack world."""
