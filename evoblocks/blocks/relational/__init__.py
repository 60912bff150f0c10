"""Teleo-Reactive programs with variables, for any blocks and any goal."""
