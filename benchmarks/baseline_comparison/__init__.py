"""Comparison with the TD3 and SAC of Stable-Baselines3 and SBX. See docs/baselines.md for the protocol."""
