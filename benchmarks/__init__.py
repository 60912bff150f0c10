"""Measurements for docs/performance.md. Run them on a machine that is doing nothing else."""
