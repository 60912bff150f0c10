"""The `World` protocol and its kinds: Gymnasium, strings, STRIPS and the papers' blocks."""
