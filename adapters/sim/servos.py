"""The servos' reference trajectory and stiffness."""

from collections.abc import Sequence

import numpy as np

from adapters.sim.mechanism import TICK
from domain.arrays import Floats
from domain.dynamics.kernel import Record
from domain.dynamics.loads import update_loads
from domain.dynamics.servos import ARM_STATE, track_reference
from domain.game.joints import ARM
from domain.game.paths import interpolate_path


class Servos:
    """The five arm servos. Time is in ticks."""

    def __init__(self, world: Record, angles: Floats) -> None:
        self._world, self._max_speeds = world, world["max_speeds"].copy()
        self.stiffness = 0.0
        self.set_angles(angles)

    def set_angles(self, angles: Floats) -> None:
        self._state = np.zeros(1, ARM_STATE)[0]
        self._state["motor_angles"], self._state["references"] = angles + self._world["offsets"], angles
        self.hold_position()

    @property
    def angles(self) -> Floats:
        """The link angles (5,), in rad."""
        return np.asarray(self._state["motor_angles"] + self._state["gaps"])

    @property
    def lean(self) -> Floats:
        """The torso's rotation (2,) about the x and y axes, in rad."""
        return np.array(self._state["lean"])

    def hold_position(self) -> None:
        self._ticks, self._by_hand = np.zeros(1), False
        self._points = np.array(
            [self._state["motor_angles"] - self._world["offsets"] if self.stiffness else self.angles]
        )
        update_loads(self._state, self._world, self._points[0])

    def block_joints(self, joints: Sequence[int]) -> None:
        self._world["max_speeds"] = np.where(np.isin(np.arange(len(ARM)), joints), 0.0, self._max_speeds)

    def follow_trajectory(self, start: int, times: Floats, angles: Floats, *, by_hand: bool = False) -> None:
        """Track `angles` (K, 5) in rad at `times` (K,) s after tick `start`.

        At zero stiffness the command is ignored unless `by_hand` is true.
        """
        if not (self.stiffness or by_hand):
            return
        retained = self._ticks < start
        retained[:-2] &= self._ticks[2:] > start - 1 / TICK  # drop waypoints that are no longer needed
        start_angles = interpolate_path(self._ticks, self._points, np.array([float(start)]))
        self._ticks = np.concatenate([self._ticks[retained], [start], start + times / TICK])
        self._points = np.concatenate([self._points[retained], start_angles, angles])
        self._by_hand = by_hand
        update_loads(self._state, self._world, (start_angles[0] + angles[0]) / 2)

    def advance_ticks(self, current_tick: int, tick_count: int) -> tuple[Floats, Floats, Floats]:
        """Return the results of `track_reference` from `current_tick` onward, and the motor effort (5,) in s."""
        reference = interpolate_path(
            self._ticks, self._points, np.arange(current_tick + 1.0, current_tick + tick_count + 1.0)
        )
        stiffness = 0.0 if self._by_hand else float(self.stiffness)
        return *track_reference(self._state, self._world, reference, stiffness, TICK), self._state["efforts"]
