"""MuJoCo physics with the simulator's sensor, link and clock models."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import attrs

from adapters.sim.world import SimWorld
from application.calibration.random_rigs import sample_random_rig
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.stop import Stop
from benchmarks.mujoco_rig.physics import MujocoPhysics
from benchmarks.mujoco_rig.scene import SceneEdit
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings
from domain.errors import InputError
from domain.game.scaling import ActionScaling
from domain.ports import Hardware

RIG_SEED_VARIABLE = "NAOCUP_MUJOCO_RIG_SEED"


class MujocoWorld(SimWorld):
    """Implements `World`. The ball always rocks, so `sim.rocking` is unused.

    An effect that `SimSettings` lacks is added through `edits` if it is mechanical, or else by wrapping `hardware`.
    """

    def __init__(self, sim: SimSettings, start_pose: Floats, seed: int, edits: Sequence[SceneEdit] = ()) -> None:
        self.physics: Any = MujocoPhysics(sim, start_pose, edits)
        super().__init__(sim, start_pose, seed, self.physics)
        # A distinct origin keeps episodes of the PyBullet simulator out of this rig's calibration.
        self.hardware = attrs.evolve(self.hardware, origin="virtual")


def read_rig_seed() -> int | None:
    """Return the seed in `RIG_SEED_VARIABLE`, or None if that is unset or empty."""
    if not (seed := os.environ.get(RIG_SEED_VARIABLE)):
        return None
    if not seed.isdecimal():
        raise InputError(f"{RIG_SEED_VARIABLE} must be a non-negative integer, not {seed!r}.")
    return int(seed)


def resolve_true_rig(settings: Settings) -> SimSettings:
    """Return the random rig whose seed is in `RIG_SEED_VARIABLE`, or else the realistic rig with `[rig]`'s geometry.

    `[sim]` is ignored, because a rehearsal stores its fit there.
    """
    if (seed := read_rig_seed()) is None:
        return SimSettings(**attrs.asdict(settings.rig, recurse=False))
    return resolve(sample_random_rig(seed)).sim


@contextmanager
def open_world_hardware(world_class: type[MujocoWorld], settings: Settings) -> Iterator[Hardware]:
    """Yield the hardware of a `world_class` instance for the rig of `resolve_true_rig`."""
    start_pose = ActionScaling(settings.game).start_pose
    with closing(world_class(resolve_true_rig(settings), start_pose, settings.seed)) as world:
        yield world.hardware


def open_hardware(settings: Settings, stop: Stop) -> AbstractContextManager[Hardware]:
    """Open the rig of `resolve_true_rig`."""
    return open_world_hardware(MujocoWorld, settings)
