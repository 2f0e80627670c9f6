"""Assembles the simulated world from its physics, clock and devices."""

from collections.abc import Callable, Mapping

import numpy as np

from adapters.sim.control import SimControl
from adapters.sim.devices import SimArm, SimBody, SimOperator, SimTracker
from adapters.sim.mechanism import TICK
from adapters.sim.physics import Physics
from adapters.sim.timeline import Timeline
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings
from domain.game.joints import JOINT_NAMES
from domain.ports import Hardware, Snapshot

_CLOCK_KEY = "clock_s"
_TEMPERATURE_KEYS = [f"{name.lower()}_celsius" for name in JOINT_NAMES]


class SimWorld:
    """Implements `World` and `GroundTruth`. `physics` replaces the default engine under the same devices."""

    def __init__(self, sim: SimSettings, start_pose: Floats, seed: int, physics: Physics | None = None) -> None:
        self._start_pose = start_pose
        self._timeline = timeline = Timeline(physics or Physics(sim, start_pose))
        arm, tracker, operator = SimArm(sim, timeline), SimTracker(sim, timeline), SimOperator(sim, timeline)
        self._devices = (arm, tracker, operator)
        self.hardware = Hardware(timeline, arm, SimBody(timeline, arm), tracker, operator, origin="simulated")
        self.truth, self.control = self, SimControl(sim, timeline)
        self.reset(seed)

    def reset(self, seed: int) -> None:
        physics = self._timeline.get_physics()
        rng = np.random.default_rng(seed)
        for device in self._devices:
            device.reset_rng(rng)
        physics.servos.set_angles(self._start_pose)
        self.hardware.operator.free_ball()
        self._timeline.reset_origin()

    def guide_arm(self, times: Floats, angles: Floats) -> None:
        self._timeline.get_physics().servos.follow_trajectory(self._timeline.tick, times, angles, by_hand=True)

    def is_caught(self) -> bool:
        return self._timeline.get_physics().caught

    def get_ball_state(self) -> Floats:
        return self._timeline.get_physics().ball.copy()

    def get_angles(self) -> Floats:
        return self._timeline.get_physics().servos.angles

    def set_frame_callback(self, frame_rate: float, show: Callable[[Snapshot], None] | None) -> None:
        self._timeline.set_frame_callback(frame_rate, show)

    def get_conditions(self) -> dict[str, float]:
        temperatures = self._timeline.get_physics().heat.temperatures.tolist()
        return {_CLOCK_KEY: round(self._timeline.now(), 4), **dict(zip(_TEMPERATURE_KEYS, temperatures, strict=True))}

    def restore_conditions(self, conditions: Mapping[str, float]) -> None:
        self._timeline.get_physics().heat.temperatures = np.array([conditions[name] for name in _TEMPERATURE_KEYS])
        self._timeline.origin = round(conditions[_CLOCK_KEY] / TICK) - self._timeline.tick

    def close(self) -> None:
        self.control.close()
        self._timeline.get_physics().close()
