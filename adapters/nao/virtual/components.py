"""The simulator objects behind the virtual robots."""

from collections.abc import Callable

import attrs

from domain.dynamics.settings import SimSettings
from domain.game.scaling import ActionScaling
from domain.ports import SimulatorControl, Teacher, World


@attrs.frozen
class SimulationComponents:
    world: World  # with its arm parked
    control: SimulatorControl
    create_teacher: Callable[[World], Teacher]
    sim: SimSettings
    scaling: ActionScaling
