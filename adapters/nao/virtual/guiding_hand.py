"""Runs the simulated teacher in real time, on the learner's limp arm or on the observer's leader arm."""

from collections.abc import Callable

import attrs
import numpy as np

from adapters.nao.clock import WallClock
from adapters.nao.naoqi import ARM_JOINTS
from adapters.nao.virtual.components import SimulationComponents
from adapters.nao.virtual.robot import VirtualRobot
from adapters.nao.virtual.service import WorldLock
from domain.arrays import Floats
from domain.dynamics.pendulum import simulate_swing
from domain.game.geometry import Geometry
from domain.game.paths import interpolate_path

_COMPUTE_TIME = 0.25  # s of planning before the first segment of an attempt
_LEADER_LAG = 0.07  # s by which the learner's arm trails the observer's
_TIME_STEP = 0.01  # s


class GuidingHand:
    """Implements `World`, `GroundTruth` and `Clock` for the simulated teacher.

    The world advances while the teacher plans, so the teacher gets the ball state predicted for its next segment.
    """

    def __init__(
        self, components: SimulationComponents, clock: WallClock, lock_world: WorldLock, is_guiding: Callable[[], bool]
    ) -> None:
        self._world, self._sim, self._geometry = components.world, components.sim, Geometry(components.sim)
        self._clock, self._lock_world, self._is_guiding = clock, lock_world, is_guiding
        self.hardware, self.truth = attrs.evolve(components.world.hardware, clock=self), self
        self.leader: VirtualRobot | None = None

    def acquire_arm(self) -> None:
        with self._lock_world():
            angles = self._world.truth.get_angles()
            self._times, self._points = np.array([self._clock.now()]), angles[None]
            self._offset = (
                np.array([self.leader.get_measured_angle(joint) for joint in ARM_JOINTS]) - angles
                if self.leader
                else 0.0
            )

    def pause_motion(self) -> None:
        self._next_segment_time = max(float(self._times[-1]), self._clock.now() + _COMPUTE_TIME)

    def now(self) -> float:
        return self._clock.now()

    def wait_until(self, time: float, /) -> None:
        """Return immediately: `guide_arm` waits instead."""

    def is_caught(self) -> bool:
        with self._lock_world():
            return self._world.truth.is_caught()

    def get_angles(self) -> Floats:
        angles: Floats = self._points[-1]
        return angles

    def get_ball_state(self) -> Floats:
        with self._lock_world():
            now, ball = self._clock.now() - (_LEADER_LAG if self.leader else 0.0), self._world.truth.get_ball_state()
        path = interpolate_path(
            self._times, self._points, np.arange(now, max(self._next_segment_time, now) + _TIME_STEP / 2, _TIME_STEP)
        )
        knots = self._geometry.compute_knot_positions(self._geometry.compute_cup_poses(path))
        predicted_state: Floats = simulate_swing(ball, knots, self._sim.tether_length, self._sim.drag, _TIME_STEP)[-1]
        return predicted_state

    def guide_arm(self, times: Floats, angles: Floats) -> None:
        self._clock.wait_until(self._next_segment_time)
        with self._lock_world():
            now = self._clock.now()
            recent_points = interpolate_path(self._times, self._points, np.array([now - times[0], now]))
            self._times, self._points = now + np.append([-times[0], 0.0], times), np.vstack([recent_points, angles])
            self._next_segment_time = now + times[0]
            if self.leader:
                for joint, path in zip(ARM_JOINTS, (self._points + self._offset).T, strict=True):
                    self.leader.push_joint(joint, (self._times, path))
            elif self._is_guiding():
                self._world.guide_arm(times, angles)
