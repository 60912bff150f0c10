"""The searches. Each is an `Experiment`."""
