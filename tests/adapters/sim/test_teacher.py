from contextlib import closing

import numpy as np

from adapters.sim.teacher import SimTeacher
from adapters.sim.world import SimWorld
from application.record import record_demonstrations
from application.settings.schema import Settings
from application.stop import Stop
from domain.game.joints import ROLL
from domain.game.scaling import ActionScaling
from tests.support.experiments import NULL_PROGRESS


def measure_roll_spans(swing):
    """Return the shoulder roll's span, in degrees, in each of two demonstrations."""
    settings = Settings()
    scaling = ActionScaling(settings.game)
    with closing(SimWorld(settings.sim, scaling.start_pose, 0)) as world:
        teacher = SimTeacher(world, settings.sim, scaling, 0, swing)
        recordings = record_demonstrations(world.hardware, teacher, settings.rules, 2, NULL_PROGRESS, Stop())
        return [np.degrees(np.ptp(recording.joints.values[:, ROLL])) for recording in recordings]


def test_vertical_swing_uses_less_than_half_the_roll_of_the_sideways_swing():
    assert 2 * max(measure_roll_spans("vertical")) < min(measure_roll_spans("sideways"))
