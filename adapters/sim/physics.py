"""Ground-truth state of the arm and the ball, and its time integration."""

import numpy as np

from adapters.sim.heat import Heat
from adapters.sim.mechanism import TICK, Mechanism
from adapters.sim.servos import Servos
from domain.arrays import Floats
from domain.dynamics.cup import WALL
from domain.dynamics.flight import BALL_STATE, IN_CUP, JAMMED, release_ball, simulate_flight, start_swing
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.settings import SimSettings
from domain.dynamics.sway import compute_true_cup_poses, remove_sway, restore_sway
from domain.game.geometry import Geometry
from domain.game.joints import WRIST
from domain.game.kinematics import from_local
from domain.setting import Vector

_SHAKING_SPEED = 2.5  # rad/s of the wrist
_SHAKING_TICKS = round(0.5 / TICK)  # ticks above `_SHAKING_SPEED` that release a jammed ball


class Physics:
    def __init__(self, sim: SimSettings, angles: Floats) -> None:
        self.geometry, self._sim, self._world = Geometry(sim), sim, create_world_parameters([sim])[0]
        self._mechanism = Mechanism(sim, self.geometry)
        self.servos, self.heat = Servos(self._world, angles), Heat(sim.room_temperature)
        self._ball_state = np.zeros(1, BALL_STATE)[0]
        self.ball: Floats = self._ball_state["motion"]  # (6,) m and m/s, in the learner's frame
        self.hang_ball(np.zeros(2), np.zeros(2))

    @property
    def caught(self) -> bool:
        return bool(self._ball_state["contact"] == IN_CUP)

    def hang_ball(self, amplitudes: Floats, phases: Floats) -> None:
        """Start a free swing with `amplitudes` (2,) in m and `phases` (2,) in rad along x and y."""
        (x, y), (x_phase, y_phase) = amplitudes.tolist(), phases.tolist()
        start_swing(self._ball_state, self._get_knot_position(), self._sim.tether_length, (x, y), (x_phase, y_phase))
        self._clear_contacts()

    def place_ball(self, ball: Floats) -> None:
        x, y, z, vx, vy, vz = ball.tolist()
        release_ball(self._ball_state, (x, y, z), (vx, vy, vz), self._get_knot_position())
        self._clear_contacts()

    def _clear_contacts(self) -> None:
        self._remaining_shaking_ticks = 0
        self._mechanism.clear_contacts()

    def _get_cup_pose(self) -> Floats:
        return np.asarray(compute_true_cup_poses(self._world, self.servos.angles[None], self.servos.lean[None])[0])

    def _get_knot_position(self) -> Vector:
        x, y, z = self.geometry.compute_knot_positions(self._get_cup_pose()).tolist()
        return x, y, z

    def jam_ball(self) -> None:
        """Attach the ball to the outside of the cup's wall, on the side of the wrist."""
        sim, elbow = self._sim, self._world["elbow"][:2]
        radial_offset = elbow / np.hypot(*elbow) * (sim.cup_rim_radius + WALL + sim.ball_radius)
        self._attach_ball(JAMMED, np.append(radial_offset, 0.7 * sim.cup_height))
        self._remaining_shaking_ticks = _SHAKING_TICKS

    def put_ball_in_cup(self) -> None:
        self._attach_ball(IN_CUP, np.array([0.0, 0.0, self._sim.ball_radius]))

    def _attach_ball(self, contact: int, position_in_cup: Floats) -> None:
        self.place_ball(np.append(from_local(self._get_cup_pose(), position_in_cup), np.zeros(3)))
        self._ball_state["contact"], self._ball_state["attachment"] = contact, position_in_cup

    def advance_ticks(self, current_tick: int, tick_count: int) -> tuple[Floats, Floats]:
        """Return the angles (tick_count + 1, 5) and ball positions (tick_count + 1, 3) from `current_tick` onward."""
        angles, leans, efforts = self.servos.advance_ticks(current_tick, tick_count)
        self.heat.advance_temperatures(tick_count * TICK, efforts)
        cups, path = compute_true_cup_poses(self._world, angles, leans), np.empty((tick_count + 1, 3))
        tick = simulate_flight(self._ball_state, self._world, cups, path, 0, TICK)
        while tick < tick_count:
            remove_sway(self.ball, leans, tick, TICK)
            self._mechanism.resolve_collisions(angles[tick], (angles[tick + 1] - angles[tick]) / TICK, self.ball)
            restore_sway(self.ball, leans, tick, TICK)
            tick = simulate_flight(self._ball_state, self._world, cups, path, tick + 1, TICK)
        if self._remaining_shaking_ticks > 0:
            self._remaining_shaking_ticks -= int((np.abs(np.diff(angles[:, WRIST])) > _SHAKING_SPEED * TICK).sum())
            if self._remaining_shaking_ticks <= 0:
                self.place_ball(self.ball)
        return angles, path

    def close(self) -> None:
        self._mechanism.close()
