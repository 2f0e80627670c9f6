"""Adapters between Gymnasium environments and the `Environment` port, in both directions."""
