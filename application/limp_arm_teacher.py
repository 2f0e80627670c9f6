"""Kinesthetic teaching through the `Hardware` ports alone, for backends without a teacher of their own."""

import numpy as np

from application.robot_operation import prompts
from application.robot_operation.attended import COMPLIANT_STIFFNESS
from domain.errors import RunError
from domain.game.ball_detection import drop_stale_samples, is_resting_in_cup
from domain.game.geometry import create_geometry
from domain.game.recording import Recording, Samples
from domain.game.rules import Rules
from domain.ports import Hardware, Teacher

_POLL_INTERVAL = 1 / 30  # s
_CATCH_WINDOW = 0.5  # s for which the ball must be measured inside the cup


class LimpArmTeacher(Teacher):
    """The operator moves the arm at zero stiffness. A demonstration ends with a catch, or after `timeout` s."""

    is_human = True

    def __init__(self, hardware: Hardware, rules: Rules, timeout: float) -> None:
        self._hardware, self._timeout = hardware, timeout
        self._geometry, self._tracker_latency = create_geometry(rules), rules.model.tracker_latency

    def begin_demonstration(self) -> None:
        hardware = self._hardware
        hardware.arm.set_stiffness(COMPLIANT_STIFFNESS)
        if not hardware.operator.ask(prompts.HOLD_ARM.text):
            raise RunError("The operator did not confirm holding the arm, so it was not released for --teacher hand.")
        hardware.arm.set_stiffness(0.0)
        hardware.operator.tell(prompts.GO)
        self._samples: list[tuple[Samples, Samples]] = []
        self._deadline, self._is_caught = hardware.clock.now() + self._timeout, False

    def advance_demonstration(self) -> bool:
        clock = self._hardware.clock
        clock.wait_until(clock.now() + _POLL_INTERVAL)
        if is_finished := self._is_caught or clock.now() > self._deadline:
            self._hardware.arm.set_stiffness(COMPLIANT_STIFFNESS)
            self._hardware.operator.tell(prompts.LET_GO)
        return not is_finished

    def observe_samples(self, joints: Samples, ball_measurements: Samples) -> None:
        since = self._hardware.clock.now() - _CATCH_WINDOW
        retained = [pair for pair in self._samples if pair[0].times[-1] > since - _CATCH_WINDOW]
        self._samples = [*retained, (joints, ball_measurements)]
        joints, ball_measurements = (Samples.concatenate(parts) for parts in zip(*self._samples, strict=True))
        recent = drop_stale_samples(ball_measurements.select_interval(since, np.inf))
        self._is_caught = is_resting_in_cup(self._geometry, joints, recent, self._tracker_latency)

    def should_keep(self, recording: Recording) -> bool:
        return self._hardware.operator.ask(prompts.REVIEW.text)
