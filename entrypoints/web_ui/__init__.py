"""The web UI. It collects input and displays results; jobs run in a worker process."""
