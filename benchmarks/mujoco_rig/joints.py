"""Addresses of the arm's and the ankles' hinges, and the tuning that depends on the mass matrix."""

import math

import mujoco
import numpy as np

from adapters.sim.mechanism import TICK
from benchmarks.mujoco_rig.scene import ANKLES
from domain.arrays import Floats
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.settings import SimSettings
from domain.game.joints import JOINT_NAMES


class RobotJoints:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, names = model, {model.joint(index).name for index in range(model.njnt)}
        self.motors = [model.joint(name) for name in JOINT_NAMES]
        self.ankles = [model.joint(name) for name in ANKLES if name in names]
        self.motor_addresses = np.array([joint.qposadr[0] for joint in self.motors])
        self.passive_dofs = [joint.dofadr[0] for joint in self.ankles]
        self._encoder_matrix = np.zeros((model.nq, len(JOINT_NAMES)))
        self._encoder_matrix[self.motor_addresses] = np.eye(len(JOINT_NAMES))
        for column, name in enumerate(JOINT_NAMES):
            if f"{name}_play" in names:
                hinge = model.joint(f"{name}_play")
                self._encoder_matrix[hinge.qposadr[0], column] = 1.0
                self.passive_dofs.append(hinge.dofadr[0])

    def compute_link_angles(self, positions: Floats) -> Floats:
        """Return the sums (..., 5) of motor angle and play angle, in rad, for `qpos` rows `positions` (..., nq)."""
        return positions @ self._encoder_matrix

    def compute_inertias(self, data: mujoco.MjData, dofs: list[int]) -> Floats:
        """Return the mass matrix's diagonal at `dofs`, in kg m². `mj_forward` must have run."""
        columns = np.zeros((len(dofs), self._model.nv))
        for column, unit in zip(columns, np.eye(self._model.nv)[dofs], strict=True):
            mujoco.mj_mulM(self._model, data, column, unit)
        return columns[range(len(dofs)), dofs]

    def tune_ankles(self, data: mujoco.MjData, sim: SimSettings) -> None:
        """Set the springs so that the torso is upright at rest in the pose of `data`, and sways as `sim` says."""
        model, torso, rate = self._model, data.body("torso").id, math.tau * sim.sway_frequency
        for ankle in self.ankles:
            dof, height = ankle.dofadr[0], data.subtree_com[torso, 2] - data.xanchor[ankle.id, 2]
            (inertia,) = self.compute_inertias(data, [dof])
            stiffness = inertia * rate**2 + model.body_subtreemass[torso] * GRAVITY * height  # gravity destabilizes
            ankle.stiffness[0], model.qpos_spring[ankle.qposadr[0]] = stiffness, data.qfrc_bias[dof] / stiffness
            # The implicit integrator adds a damping of TICK × stiffness.
            model.dof_damping[dof] = max(2 * sim.sway_damping * rate * inertia - TICK * stiffness, 0.0)
