"""Hyperparameter search in simulation, with validation of the best trials on new seeds."""
