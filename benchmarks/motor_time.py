"""Account for the seconds and the shoulder's degrees of a six-step catch on the virtual NAO, by phase.

Run: python -m benchmarks.motor_time [KEY=VALUE...]. The clock is manual. The steps are a fixed swing, after which the
ball is put in the cup, so no policy is involved.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import structlog

from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.stop import Stop
from benchmarks.manual_lab import open_manual_lab
from entrypoints import wiring
from tests.support.lockstep import LockstepNao

_JOINT = "RShoulderPitch"
_TEMPERATURE_KEY = f"Device/SubDeviceList/{_JOINT}/Temperature/Sensor/Value"
_ACTIONS = np.array([[-0.8, 0, 0], [0.8, 0.5, 0], [0.8, -0.8, 0], [-0.8, 0.8, 1], [-0.5, 0, 1], [0, 0, 1]], np.float32)
_COLD_EPISODE_COUNT, _MIN_HOT_EPISODE_COUNT = 4, 4
_MODES = {
    "attended": (),
    "unattended, no velcro": ("nao.unattended=true", "rig.velcro=false"),
}


class PhaseAccount:
    """Attributes time and temperature change to the innermost running phase."""

    def __init__(self, server: LockstepNao) -> None:
        self._server, self._phases = server, ["steps"]
        self.reset_totals()

    def reset_totals(self) -> None:
        self.totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # s and °C
        self._last_reading = self.read_state()

    def read_state(self) -> np.ndarray:
        temperature = self._server.services["learner"]["ALMemory"].get_data(_TEMPERATURE_KEY)
        return np.array([self._server.clock.now(), temperature])

    def wrap_function(self, phase: str, function: Callable[..., object]) -> Callable[..., object]:
        def run_phase(*arguments: object) -> object:
            self._close_interval()
            self._phases.append(phase)
            try:
                return function(*arguments)
            finally:
                self._close_interval()
                self._phases.pop()

        return run_phase

    def print_totals(self, title: str, episode_count: int) -> None:
        self._close_interval()
        print(f"{title}: {sum(self.totals.values())[0] / episode_count:.1f} s an episode, over {episode_count}")
        for phase, (seconds, degrees) in self.totals.items():
            print(f"  {phase:26}{seconds / episode_count:6.1f} s {degrees / episode_count:+6.2f} °C", flush=True)

    def _close_interval(self) -> None:
        reading = self.read_state()
        self.totals[self._phases[-1]] += reading - self._last_reading
        self._last_reading = reading


def measure_mode(server: LockstepNao, name: str, *assignments: str) -> None:
    settings, account = server.resolve_settings(*assignments), PhaseAccount(server)
    with wiring.hardware(settings, Stop()) as (hardware, _), ExitStack() as patches:
        for owner, method, phase in (
            (RobotSupervisor, "prepare_episode", "return, check and lead-in"),
            (RobotSupervisor, "wait_until_cool", "cooling"),
            (hardware.body, "rest", "crouching"),
            (hardware.body, "stand", "countdown and standing"),
            (hardware.operator, "free_ball", "freeing the ball"),
            (hardware.operator, "confirm_win", "verdict"),
        ):
            patches.enter_context(
                mock.patch.object(owner, method, account.wrap_function(phase, getattr(owner, method)))
            )
        game = Game(hardware, settings.rules, Stop())

        def play_catch() -> None:
            game.reset(0)
            for action in _ACTIONS[:-1]:
                game.step(action)
            server.inject_fault("catch")
            if not (game.step(_ACTIONS[-1]).terminated or hardware.operator.confirm_win()):
                print("  A catch was not confirmed.")

        def is_hot() -> bool:
            return hardware.body.status().hottest[1] > settings.safety.start_temperature

        play_catch()
        account.reset_totals()
        for _ in range(_COLD_EPISODE_COUNT):
            play_catch()
        account.print_totals(f"{name}, cold", _COLD_EPISODE_COUNT)
        server.inject_fault(f"hot {settings.safety.start_temperature - 1} {_JOINT}")
        while not is_hot():
            play_catch()
        account.reset_totals()
        episode_count = 0
        while episode_count < _MIN_HOT_EPISODE_COUNT or not is_hot():  # whole cycles of rest and play
            play_catch()
            episode_count += 1
        account.print_totals(f"{name}, hot", episode_count)
    print(server.summarize_violations())


def main(*assignments: str) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.INFO))
    for name, mode_assignments in _MODES.items():
        with (
            tempfile.TemporaryDirectory() as directory,
            open_manual_lab(Path(directory), *mode_assignments, *assignments) as server,
        ):
            measure_mode(server, name, *mode_assignments, *assignments)


if __name__ == "__main__":
    main(*sys.argv[1:])
