"""Episodic policy search on movement primitives, and the environment that executes them as throws."""
