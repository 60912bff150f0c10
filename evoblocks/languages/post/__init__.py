"""Post rules over the fields of a string world."""
