"""The Teleo-Reactive paper: its world, its languages and its searches."""
