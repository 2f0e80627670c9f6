"""The use cases of the `camera` commands."""
