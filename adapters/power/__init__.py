"""The host's power management."""
