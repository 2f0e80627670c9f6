"""Prints the robot's spoken messages on standard error."""

from contextlib import suppress

from adapters.console.progress import CONSOLE


class Screen:
    """Implements `TextOutput`."""

    def say(self, text: str) -> None:
        # A write error must not prevent the robot from resting.
        with suppress(OSError):
            if text.startswith("\a"):
                CONSOLE.bell()
            CONSOLE.print(text, style="bold white on red" if text.startswith("\a") else "bold", soft_wrap=True)
