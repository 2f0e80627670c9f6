"""The adapter for two NAOs over qi, and a virtual NAO that serves a simulated world over the same protocol."""
