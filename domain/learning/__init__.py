"""The actor-critic learner and its replay."""
