"""Direct access to the simulator's state, for the virtual NAO."""

from collections.abc import Sequence

import numpy as np

from adapters.sim.contact import BodyContact
from adapters.sim.timeline import Timeline
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings


class SimControl:
    """Implements `SimulatorControl`."""

    def __init__(self, sim: SimSettings, timeline: Timeline) -> None:
        self._timeline, self._encoder_step = timeline, np.radians(sim.encoder_step_deg)
        self._contact: BodyContact | None = None  # created on first use

    def read_encoders(self) -> Floats:
        readings: Floats = np.rint(self._timeline.get_physics().servos.angles / self._encoder_step) * self._encoder_step
        return readings

    def block_joints(self, joints: Sequence[int]) -> None:
        self._timeline.get_physics().servos.block_joints(joints)

    def jam_ball(self) -> None:
        self._timeline.get_physics().jam_ball()

    def put_ball_in_cup(self) -> None:
        self._timeline.get_physics().put_ball_in_cup()

    def cup_touches_body(self, legs: Floats) -> bool:
        physics = self._timeline.get_physics()
        self._contact = self._contact or BodyContact(physics.geometry)
        return self._contact.is_touching(physics.servos.angles, legs)

    def close(self) -> None:
        if self._contact:
            self._contact.close()
