"""Live monitoring of a running job, and user input to it."""
