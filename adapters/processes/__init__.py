"""Parallel execution in worker processes."""
