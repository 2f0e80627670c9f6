"""The command line. Commands import their jobs lazily, so that `--help` and argument errors are fast."""
