"""A backend of your own: one function that yields the five parts of a `Hardware`.

    python custom_backend.py
    naocup train --backend custom_backend:open_robot --run run

The tracker is custom. The other parts come from the simulator: replace them with your robot's, one at a time.
"""

from contextlib import contextmanager

import numpy as np

from domain.game.recording import Samples
from domain.ports import Hardware
from entrypoints import wiring
from entrypoints.jobs.playing import play_on_robot


class SlowCamera:
    """A `BallTracker` that keeps every second image of `tracker`."""

    def __init__(self, tracker):
        self._tracker = tracker

    def read(self) -> Samples:
        """Return times (N,) in s and ball positions (N, 3) in m, in the observer's frame, since the last call."""
        return self._tracker.read().select(slice(None, None, 2))


@contextmanager
def open_robot(settings, stop):
    """Connect, yield the hardware, and disconnect. naocup rests the body before this context exits."""
    with wiring.open_simulated_world(settings, settings.seed) as world:
        simulated = world.hardware
        yield Hardware(
            clock=simulated.clock,
            arm=simulated.arm,
            body=simulated.body,
            tracker=SlowCamera(simulated.tracker),
            operator=simulated.operator,
            origin="virtual",  # "real" for a physical robot
        )


def select_action(observation):
    """Command the middle of each joint's reachable range."""
    return np.zeros(3)


if __name__ == "__main__":
    changes = {"backend": "__main__:open_robot", "game": {"max_steps": 5}}
    score, log_directory = play_on_robot(None, changes, policy=select_action, episodes=2)
    print(f"Played {score.episodes} episodes, and recorded them in {log_directory}.")
