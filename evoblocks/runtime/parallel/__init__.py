"""SCOOP workers behind a plain map."""
