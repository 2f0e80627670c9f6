"""Validates a plugin before it is used, and connects it to training."""
