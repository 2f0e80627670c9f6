"""Hyperparameter studies in Optuna, stored in SQLite or on a PostgreSQL server."""
