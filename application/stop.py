"""Cooperative cancellation of a use case, from a signal handler or another thread."""

from domain.errors import StoppedError


class Stop:
    def __init__(self) -> None:
        self.requested = False
        self.check_count = 0  # a heartbeat, which the watchdog reads

    def request(self) -> None:
        self.requested = True

    def check(self) -> None:
        """Raise `StoppedError` if a stop was requested."""
        self.check_count += 1
        if self.requested:
            raise StoppedError("Stopped.")
