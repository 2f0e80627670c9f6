"""The Python API. Each function builds ports with `entrypoints.wiring`, and calls one use case."""
