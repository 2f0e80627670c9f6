"""Simulated clock with lazy physics: waiting only advances the tick, and reading the state runs the integration."""

from collections.abc import Callable

import numpy as np

from adapters.sim.mechanism import TICK
from adapters.sim.physics import Physics
from domain.arrays import Floats, Indices
from domain.dynamics.wrapping import find_last_bend
from domain.game.kinematics import from_local, to_local
from domain.ports import Snapshot

HISTORY_TICKS = round(3.0 / TICK)  # length of the state history available to the sensors


class Timeline:
    """Implements `Clock`. Ticks count from the last `reset_origin`, so results do not depend on absolute time."""

    def __init__(self, physics: Physics) -> None:
        self._physics = physics
        self.frozen = True  # while the robot rests, only the temperatures are integrated
        self.origin = self.tick = self._computed_tick = 0
        self._frame_callback: Callable[[Snapshot], None] | None = None
        self._frame_ticks = 1
        self.reset_origin()

    def reset_origin(self) -> None:
        self.origin += self.tick
        self.tick = self._computed_tick = 0
        self._angles, self._ball_positions = self._physics.servos.angles[None], self._physics.ball[None, :3].copy()

    def now(self) -> float:
        return self.convert_tick_to_time(self.tick)

    def convert_tick_to_time(self, tick: int) -> float:
        return (self.origin + tick) * TICK

    def wait_until(self, time: float) -> None:
        # The offset makes a time halfway between two ticks round up regardless of floating-point error.
        self.tick = max(self.tick, round(time / TICK + 1e-3) - self.origin)

    def get_physics(self) -> Physics:
        """Return the physics, advanced to the current tick."""
        while (tick_count := self.tick - self._computed_tick) > 0:
            if self.frozen:
                self._physics.heat.advance_temperatures(tick_count * TICK, 0.0)
                self._angles, self._ball_positions, self._computed_tick = (
                    self._angles[-1:],
                    self._ball_positions[-1:],
                    self.tick,
                )
            else:
                self._advance_physics(min(tick_count, HISTORY_TICKS))
        return self._physics

    def get_angles_at(self, ticks: Indices) -> Floats:
        self.get_physics()
        return self._angles.take(ticks - self.tick + len(self._angles) - 1, axis=0, mode="clip")

    def get_ball_positions_at(self, ticks: Indices) -> Floats:
        self.get_physics()
        return self._ball_positions.take(ticks - self.tick + len(self._ball_positions) - 1, axis=0, mode="clip")

    def set_frame_callback(self, frame_rate: float, show: Callable[[Snapshot], None] | None) -> None:
        self.get_physics()
        self._frame_ticks, self._frame_callback = round(1 / (frame_rate * TICK)), show

    def _advance_physics(self, tick_count: int) -> None:
        start = self._computed_tick
        angles, ball_positions = self._physics.advance_ticks(start, tick_count)
        self._computed_tick += tick_count
        self._angles = np.concatenate([self._angles[-HISTORY_TICKS:-1], angles])
        self._ball_positions = np.concatenate([self._ball_positions[-HISTORY_TICKS:-1], ball_positions])
        if self._frame_callback:
            for index in range(-start % self._frame_ticks, tick_count, self._frame_ticks):
                self._frame_callback(self._create_snapshot(start + index, angles[index], ball_positions[index]))

    def _create_snapshot(self, tick: int, angles: Floats, ball: Floats) -> Snapshot:
        geometry = self._physics.geometry
        cup = geometry.compute_cup_poses(angles[None])[0]
        x, y, z = to_local(cup, ball)
        bend, _ = find_last_bend((x, y, z), geometry.rig.cup_rim_radius, geometry.rig.cup_height)
        string = np.array([geometry.compute_knot_positions(cup), from_local(cup, np.array(bend)), ball])
        return Snapshot(self.convert_tick_to_time(tick), angles, string)
