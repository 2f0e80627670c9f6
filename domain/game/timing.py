"""The schedule of a step, which the control loop on hardware and the batched game share."""

import numpy as np

from domain.arrays import Floats
from domain.dynamics.readings import SampleBatch
from domain.game.rules import Rules

POLICY_TIME = 0.02  # s reserved for computing an action when the schedule restarts


def compute_read_time[Time: (float, Floats)](send_time: Time, rules: Rules) -> Time:
    """Return the earliest time in s at which the sensors are read after a command."""
    # Without `steady_clock`, wait for the end of the move, as a blocking call would.
    return send_time + (rules.game.move_time + (0.0 if rules.game.steady_clock else rules.model.command_delay))


def compute_due_time(send_times: Floats, joints: SampleBatch, rules: Rules) -> Floats:
    """Return the times (N,) in s of the commands that follow those of `send_times`, given the readings `joints`."""
    return np.maximum(send_times + rules.game.period * rules.game.steady_clock, joints.times.max(axis=1))
