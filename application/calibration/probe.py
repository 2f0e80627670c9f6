"""Plays an excitation episode that identifies the parameters that demonstrations do not."""

import numpy as np

from application.game.scheduler import ControlLoopScheduler
from application.game.supervisor import RobotSupervisor
from application.stop import Stop
from domain.calibration.probing import plan_probe_targets
from domain.errors import EpisodeCutError
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import Hardware

PROBE_NOTE = "probe"


def probe(hardware: Hardware, rules: Rules, stop: Stop, seed: int) -> tuple[Recording, EpisodeCutError | None]:
    """Play one open-loop probe episode, whose targets do not depend on the ball measurements.

    Return the recording, and the error if a safety rule cut the episode. A cut recording keeps its completed steps.
    """
    supervisor = RobotSupervisor(hardware, rules, stop)
    scheduler = ControlLoopScheduler(hardware, rules, supervisor)
    targets = plan_probe_targets(rules, np.random.default_rng(seed))
    step_records, cut_error = [scheduler.begin_episode()], None
    try:
        for target in targets:
            previous = step_records[-1]
            step_records.append(
                scheduler.execute_step(
                    previous, target.clip(*supervisor.scaling.compute_target_bounds(previous.joints.values[-1]))
                )
            )
    except EpisodeCutError as error:
        if len(step_records) == 1:
            raise
        cut_error = error
    notes = {PROBE_NOTE: 1.0, **scheduler.create_period_note(), **supervisor.create_wear_note()}
    return Recording(tuple(step_records), False, hardware.origin, notes, cut=bool(cut_error)), cut_error
