"""The MuJoCo rig with effects of a real rig that `[model]` lacks. Do not tune the product on it.

naocup train --backend benchmarks.mujoco_rig.unmodelled:open_hardware
"""

import math
from contextlib import AbstractContextManager

import attrs
import mujoco
import numpy as np
from numpy.typing import NDArray

from adapters.sim.devices import SimArm, SimOperator, SimTracker
from adapters.sim.mechanism import TICK
from adapters.sim.timeline import Timeline
from application.settings.schema import Settings
from application.stop import Stop
from benchmarks.mujoco_rig.world import MujocoWorld, open_world_hardware, read_rig_seed
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings
from domain.game.geometry import Geometry
from domain.game.joints import ARM
from domain.game.kinematics import from_local
from domain.game.recording import Samples
from domain.game.rig import CAMERA_POSITION
from domain.ports import Hardware

MOUNT_HINGES = ("mount_x", "mount_y")  # at the cup's base, perpendicular to its axis

_STALL_TIME_RANGE = (0.04, 0.15)  # s
_RANDOM_STREAM = 1  # makes the effects independent of the rig that is sampled from the same seed


@attrs.frozen(eq=False)
class UnmodelledEffects:
    mount_frequency: float  # Hz, of the cup on its mount
    mount_slip_deg: float  # maximum change of each mount hinge's rest angle
    gear_friction: Floats  # (5,) Coulomb friction over each joint's maximum torque
    encoder_zero_deg: Floats  # (5,) true joint angle minus encoder angle
    occlusion_loss: float  # fraction of frames lost while the line of sight crosses the cup
    false_detection_rate: float  # fraction of frames that report `distractor_position`
    distractor_position: Floats  # (3,) m in the observer's frame
    stall_rate: float  # fraction of commands that the network delays by `_STALL_TIME_RANGE`


def sample_effects(rig_seed: int) -> UnmodelledEffects:
    rng = np.random.default_rng([rig_seed, _RANDOM_STREAM])
    return UnmodelledEffects(
        mount_frequency=rng.uniform(12, 20),
        mount_slip_deg=rng.uniform(0.5, 2),
        gear_friction=rng.uniform(0.03, 0.08, len(ARM)),
        encoder_zero_deg=rng.uniform(-1.5, 1.5, len(ARM)),
        occlusion_loss=rng.uniform(0.2, 0.5),
        false_detection_rate=rng.uniform(0.005, 0.02),
        distractor_position=rng.uniform((0.7, -0.3, 0.15), (1.5, 0.3, 0.65)),
        stall_rate=rng.uniform(0.01, 0.04),
    )


class StallingArm(SimArm):
    def __init__(self, sim: SimSettings, timeline: Timeline, effects: UnmodelledEffects) -> None:
        super().__init__(sim, timeline)
        self._effects = effects

    def follow(self, times: Floats, angles: Floats) -> None:
        if self._rng.random() < self._effects.stall_rate:
            self._timeline.tick += round(self._rng.uniform(*_STALL_TIME_RANGE) / TICK)
        super().follow(times, angles)


class ClutteredTracker(SimTracker):
    """Adds occlusion by the transparent cup, and false detections of a static red object."""

    def __init__(self, sim: SimSettings, timeline: Timeline, effects: UnmodelledEffects) -> None:
        super().__init__(sim, timeline)
        self._effects, self._geometry = effects, Geometry(sim)
        self._camera_position = self._geometry.from_observer(np.array(CAMERA_POSITION))
        self._latency_ticks = round(sum(sim.tracker_latency) / 2 / TICK)

    def read(self) -> Samples:
        samples, effects, rng = super().read(), self._effects, self._rng
        occlusion_draws, detection_draws = rng.random((2, len(samples.times)))
        is_lost = occlusion_draws < effects.occlusion_loss
        if is_lost.any():
            is_lost &= self._detect_occlusions(samples.times)
        positions = samples.values.copy()
        for index in np.flatnonzero(detection_draws < effects.false_detection_rate):
            positions[index] = rng.normal(effects.distractor_position, self._sim.tracker_noise)
        return Samples(samples.times[~is_lost], positions[~is_lost])

    def _detect_occlusions(self, arrival_times: Floats) -> NDArray[np.bool_]:
        """Return whether each frame's line of sight crosses the cup, approximated by a sphere of its mean radius."""
        sim, timeline = self._sim, self._timeline
        ticks = np.rint(arrival_times / TICK).astype(np.int64) - timeline.origin - self._latency_ticks
        cup_poses = self._geometry.compute_cup_poses(timeline.get_angles_at(ticks))
        cup_centres = from_local(cup_poses, np.array([0, 0, sim.cup_height / 2])) - self._camera_position
        rays = timeline.get_ball_positions_at(ticks) - self._camera_position
        fractions = np.minimum(np.vecdot(cup_centres, rays) / np.vecdot(rays, rays), 1)
        offsets = cup_centres - fractions[:, None] * rays
        return np.asarray(np.vecdot(offsets, offsets) < ((sim.cup_base_radius + sim.cup_rim_radius) / 2) ** 2)


class MountShiftingOperator(SimOperator):
    """Shifts the cup on its mount whenever the ball is freed."""

    def __init__(self, sim: SimSettings, timeline: Timeline, effects: UnmodelledEffects, world: MujocoWorld) -> None:
        super().__init__(sim, timeline)
        self._max_slip, self._physics = math.radians(effects.mount_slip_deg), world.physics
        self._addresses = [world.physics.model.joint(name).qposadr[0] for name in MOUNT_HINGES]

    def free_ball(self) -> None:
        self._timeline.get_physics()  # integrates the pending ticks with the previous rest angles
        rest_angles = self._rng.uniform(-self._max_slip, self._max_slip, len(MOUNT_HINGES))
        self._physics.model.qpos_spring[self._addresses] = self._physics.data.qpos[self._addresses] = rest_angles
        super().free_ball()


class UnmodelledWorld(MujocoWorld):
    """`effects` defaults to the sample for the seed in `RIG_SEED_VARIABLE`, or for seed 0 if that is unset."""

    def __init__(
        self, sim: SimSettings, start_pose: Floats, seed: int, effects: UnmodelledEffects | None = None
    ) -> None:
        self.effects = effects = effects or sample_effects(read_rig_seed() or 0)
        super().__init__(sim, start_pose, seed, [self._edit_scene])
        self._tune_mount()
        timeline = self._timeline
        arm, tracker = StallingArm(sim, timeline, effects), ClutteredTracker(sim, timeline, effects)
        operator = MountShiftingOperator(sim, timeline, effects, self)
        self._devices = (arm, tracker, operator)
        self.hardware = attrs.evolve(self.hardware, arm=arm, tracker=tracker, operator=operator)
        self.reset(seed)

    def _edit_scene(self, spec: mujoco.MjSpec) -> None:
        axes, zero_errors = np.eye(3), np.radians(self.effects.encoder_zero_deg)
        for joint, friction, zero_error in zip(ARM, self.effects.gear_friction, zero_errors, strict=True):
            spec.joint(joint.name).frictionloss = friction * joint.max_torque
            spec.body(joint.name).quat = [math.cos(zero_error / 2), *(math.sin(zero_error / 2) * axes[joint.axis])]
        for index, name in enumerate(MOUNT_HINGES):
            spec.body("cup").add_joint(name=name, axis=axes[index])

    def _tune_mount(self) -> None:
        """Set the mount's stiffness. The implicit integrator supplies a damping ratio of π × frequency × `TICK`."""
        model, data = self.physics.model, self.physics.data
        mujoco.mj_forward(model, data)
        for hinge in map(model.joint, MOUNT_HINGES):
            (inertia,) = self.physics.servos.joints.compute_inertias(data, [hinge.dofadr[0]])
            hinge.stiffness[0] = inertia * (math.tau * self.effects.mount_frequency) ** 2


def open_hardware(settings: Settings, stop: Stop) -> AbstractContextManager[Hardware]:
    """Open the rig of `resolve_true_rig`, with the unmodelled effects."""
    return open_world_hardware(UnmodelledWorld, settings)
