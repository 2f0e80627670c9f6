"""MuJoCo's DC motors under PD control as servos. They have no feed-forward, so they lag and sag under load."""

import mujoco
import numpy as np
from scipy.signal import lfilter

from adapters.sim.mechanism import TICK
from benchmarks.mujoco_rig.joints import RobotJoints
from benchmarks.mujoco_rig.scene import HAND_GROUP, MOTOR_GROUP
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings
from domain.game.joints import ARM
from domain.game.paths import interpolate_path

JOINT_COUNT = len(ARM)
MAX_TORQUES = np.array([joint.max_torque for joint in ARM])

_FREQUENCY, _DAMPING_RATIO = 80.0, 0.8  # rad/s, of each joint in the start pose
_LAG = 2 * _DAMPING_RATIO / _FREQUENCY  # s
_HAND_STIFFNESS, _HAND_DAMPING = 1000.0, 1.0  # N m/rad and N m s/rad, of a guiding hand or of gear friction
_LOCK_DAMPING = 1e4  # N m s/rad; immobilizes a passive hinge
_PD_GAIN_COLUMNS = [4, 6]  # of a dcmotor's `gainprm`


class MujocoServos:
    """The five arm servos. Time is in ticks.

    Unless the motors drive the arm, a hand or gear friction holds the links, so the play and the ankles are locked.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, sim: SimSettings, angles: Floats) -> None:
        self._model, self._data, self._decay = model, data, sim.servo_lag / (TICK + sim.servo_lag)
        self.joints, self.stiffness = RobotJoints(model), 0.0
        self._motors, self._hands = (np.flatnonzero(model.actuator_group == g) for g in (MOTOR_GROUP, HAND_GROUP))
        self.set_angles(angles)
        mujoco.mj_forward(model, data)
        self.joints.tune_ankles(data, sim)
        self._passive_damping = model.dof_damping[self.joints.passive_dofs]
        gains = _FREQUENCY**2 * self.joints.compute_inertias(data, [joint.dofadr[0] for joint in self.joints.motors])
        model.actuator_gainprm[np.ix_(self._motors, _PD_GAIN_COLUMNS)] = np.outer(gains, [1, _LAG])
        model.actuator_gainprm[self._hands, 0] = _HAND_STIFFNESS
        model.actuator_biasprm[self._hands, 1:3] = -_HAND_STIFFNESS, -_HAND_DAMPING
        self._applied_stiffness: float | None = None

    @property
    def angles(self) -> Floats:
        """The link angles (5,), in rad."""
        return self.joints.compute_link_angles(self._data.qpos)

    @property
    def is_driven(self) -> bool:
        return self.stiffness > 0 and not self._by_hand

    def set_angles(self, angles: Floats) -> None:
        """Reset MuJoCo's state: the arm rests at `angles` (5,), centred in its play, on an upright torso."""
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[self.joints.motor_addresses] = angles
        self.hold_position()

    def hold_position(self) -> None:
        self._target = self._data.qpos[self.joints.motor_addresses] if self.stiffness else self.angles
        self._ticks, self._points, self._by_hand = np.zeros(1), self._target[None], False

    def follow_trajectory(self, start: int, times: Floats, angles: Floats, *, by_hand: bool = False) -> None:
        if self.stiffness or by_hand:
            retained = np.flatnonzero(self._ticks < start)[-JOINT_COUNT:]
            start_angles = interpolate_path(self._ticks, self._points, np.array([float(start)]))
            self._ticks = np.concatenate([self._ticks[retained], [start], start + times / TICK])
            self._points, self._by_hand = np.concatenate([self._points[retained], start_angles, angles]), by_hand

    def compute_controls(self, current_tick: int, tick_count: int) -> Floats:
        """Configure the actuators, and return their position setpoints (tick_count, nu) in rad."""
        self._apply_stiffness(self.stiffness if self.is_driven else 0.0)
        targets = interpolate_path(self._ticks, self._points, current_tick + np.arange(1.0, tick_count + 1))
        if decay := self._decay:
            targets = lfilter([1 - decay], [1, -decay], targets, axis=0, zi=decay * self._target[None])[0]
        self._target, controls = targets[-1], np.zeros((tick_count, self._model.nu))
        if self.is_driven:
            controls[:, self._motors] = targets
        else:
            controls[:, self._hands] = targets - (self.angles - self._data.qpos[self.joints.motor_addresses])
        return controls

    def _apply_stiffness(self, stiffness: float) -> None:
        if stiffness != self._applied_stiffness:
            model, self._applied_stiffness = self._model, stiffness
            model.opt.disableactuator = 1 << (HAND_GROUP if stiffness else MOTOR_GROUP)
            model.actuator_forcerange[self._motors] = np.outer(stiffness * MAX_TORQUES, [-1, 1])
            model.dof_damping[self.joints.passive_dofs] = self._passive_damping if stiffness else _LOCK_DAMPING
