"""The robot and the ball in MuJoCo. `mujoco.rollout` steps them, so no Python code runs per tick."""

from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from adapters.sim.heat import Heat
from adapters.sim.mechanism import TICK
from benchmarks.mujoco_rig.scene import SceneEdit, build_model
from benchmarks.mujoco_rig.servos import JOINT_COUNT, MAX_TORQUES, MujocoServos
from domain.arrays import Floats
from domain.dynamics.cup import CATCH_DEPTH
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.settings import SimSettings
from domain.errors import RunError
from domain.game.geometry import Geometry

_STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS  # the time, then `qpos`, then the rest
# Columns of the sensor data, in the order of `scene.build_model`.
_TORQUES, _BALL_IN_CUP_FRAME, _CUP_CONTACTS = slice(JOINT_COUNT), slice(JOINT_COUNT, JOINT_COUNT + 3), JOINT_COUNT + 3


class MujocoPhysics:
    """The `physics` argument of `SimWorld`."""

    def __init__(self, sim: SimSettings, angles: Floats, edits: Sequence[SceneEdit] = ()) -> None:
        self._sim, self.geometry = sim, Geometry(sim)
        self.model = build_model(sim, self.geometry, edits)
        self.data = mujoco.MjData(self.model)
        self._ball, self._velcro_id = self.data.joint("ball"), self.model.equality("velcro").id
        self._ball_address, self._rollout = self.model.joint("ball").qposadr[0], Rollout()
        self._state_size = mujoco.mj_stateSize(self.model, _STATE)
        self.servos = MujocoServos(self.model, self.data, sim, angles)
        self.heat = Heat(sim.room_temperature)
        self.hang_ball(np.zeros(2), np.zeros(2))

    @property
    def ball(self) -> Floats:
        return np.concatenate([self._ball.qpos[:3], self._ball.qvel[:3]])

    def hang_ball(self, amplitudes: Floats, phases: Floats) -> None:
        """Release the ball under the knot, swinging with `amplitudes` (2,) in m and `phases` (2,) along x and y."""
        length, ball = self._sim.tether_length, self._ball
        x, y = amplitudes * np.cos(phases) / length
        x_rate, y_rate = -amplitudes * np.sin(phases) / length * np.sqrt(GRAVITY / length)
        string = np.array([x, y, -np.sqrt(1 - x * x - y * y)])
        velocity = length * np.array([x_rate, y_rate, -(x * x_rate + y * y_rate) / string[2]])
        mujoco.mj_kinematics(self.model, self.data)
        ball.qpos[:3], ball.qvel[:3] = self.data.site("knot").xpos + length * string, velocity
        mujoco.mju_quatZ2Vec(ball.qpos[3:], -string)
        spin = np.cross(string, velocity) / length
        mujoco.mju_rotVecQuat(ball.qvel[3:], spin, _invert_quaternion(ball.qpos[3:]))  # in the ball's frame
        self.caught = False
        self._set_velcro(is_holding=False)

    def advance_ticks(self, current_tick: int, tick_count: int) -> tuple[Floats, Floats]:
        """Return the angles (tick_count + 1, 5) and ball positions (tick_count + 1, 3) from `current_tick` on."""
        controls = self.servos.compute_controls(current_tick, tick_count)
        states, sensors = np.empty((tick_count + 1, self._state_size)), np.empty((tick_count, self.model.nsensordata))
        mujoco.mj_getState(self.model, self.data, states[0], _STATE)
        self._simulate_states(controls, states, sensors)
        if not (self.caught and self._sim.velcro) and (tick := self._update_catch_state(sensors)) is not None:
            mujoco.mj_setState(self.model, self.data, states[tick], _STATE)
            self._attach_ball(sensors[tick, _BALL_IN_CUP_FRAME])
            self._simulate_states(controls[tick:], states[tick:], sensors[tick:])
        efforts = np.square(sensors[:, _TORQUES] / MAX_TORQUES).sum(axis=0) * TICK
        self.heat.advance_temperatures(tick_count * TICK, efforts)
        positions = states[:, 1 : 1 + self.model.nq]
        ball_positions = positions[:, self._ball_address : self._ball_address + 3]
        return self.servos.joints.compute_link_angles(positions), ball_positions

    def close(self) -> None:
        """Do nothing: MuJoCo holds no external resources."""

    def _simulate_states(self, controls: Floats, states: Floats, sensors: Floats) -> None:
        """Write `states[1:]` from `states[0]`. Row i of `sensors` is measured in `states[i]`."""
        self._rollout.rollout(
            [self.model],
            [self.data],
            states[:1],
            controls[None],
            skip_checks=True,
            nstep=len(controls),
            initial_warmstart=self.data.qacc_warmstart[None].copy(),
            state=states[None, 1:],
            sensordata=sensors[None],
        )
        # After a warning, a rollout repeats its last state, which would pass for a valid miss.
        if states[-1, 0] - states[0, 0] < (len(controls) - 0.5) * TICK:
            raise RunError(f"MuJoCo's simulation diverged at {states[-1, 0]:.3f} s after the last reset.")

    def _update_catch_state(self, sensors: Floats) -> int | None:
        """Update `caught`, and return the index of the row of `sensors` at which the velcro takes hold, if any."""
        if not (self.caught or sensors[:, _CUP_CONTACTS].any()):
            return None
        sim, (x, y, z) = self._sim, sensors[:, _BALL_IN_CUP_FRAME].T
        wall_radii = np.interp(z, (0, sim.cup_height), (sim.cup_base_radius, sim.cup_rim_radius), 0, 0)
        is_inside = np.hypot(x, y) < wall_radii
        catches = np.flatnonzero(is_inside & (z <= sim.cup_height - CATCH_DEPTH) & (sensors[:, _CUP_CONTACTS] > 0))
        if sim.velcro and len(catches):
            self.caught = True
            return int(catches[0])
        self.caught = bool(is_inside[catches[-1] :].all() if len(catches) else self.caught and is_inside.all())
        return None

    def _attach_ball(self, position_in_cup: Floats) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        weld = self.model.eq_data[self._velcro_id]
        weld[:6] = 0, 0, 0, *position_in_cup
        mujoco.mju_mulQuat(weld[6:10], _invert_quaternion(self.data.body("cup").xquat), self.data.body("ball").xquat)
        self._set_velcro(is_holding=True)

    def _set_velcro(self, *, is_holding: bool) -> None:
        self.model.eq_active0[self._velcro_id] = is_holding  # each rollout copies it to `eq_active`
        flags, no_contacts = self.model.opt.disableflags, int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self.model.opt.disableflags = flags | no_contacts if is_holding else flags & ~no_contacts


def _invert_quaternion(quaternion: Floats) -> Floats:
    return quaternion * np.array([1.0, -1.0, -1.0, -1.0])
