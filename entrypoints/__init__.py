"""Entry points: the command line, the web UI, the Python API, and the composition root."""
