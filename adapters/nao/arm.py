"""The learner's right arm."""

from collections.abc import Callable, Sequence

import numpy as np

from adapters.nao.chain import JointChain, Receipt
from adapters.nao.clock import WallClock
from adapters.nao.link import Link
from adapters.nao.naoqi import ARM_JOINTS
from adapters.nao.sampling import SampleQueue, Sampler
from domain.arrays import Floats
from domain.game.blocking import ARM_PLAY
from domain.game.joints import ARM, PEAK_TO_MEAN_SPEED
from domain.game.recording import Samples

_SAMPLING_PERIOD = 1 / 30  # s
_MIN_ANGLES, _MAX_ANGLES = np.radians([joint.range_deg for joint in ARM]).T
_MAX_MEAN_SPEEDS = np.array([joint.no_load_speed for joint in ARM]) / PEAK_TO_MEAN_SPEED  # rad/s
_STEERING_SPEED = 0.5  # fraction of a joint's maximum speed


class NaoArm:
    """Implements `ManualArm`. The sampler thread halts a blocked joint, independently of the control loop."""

    def __init__(self, link: Link, clock: WallClock) -> None:
        self._link, self._clock = link, clock
        self.chain = JointChain(link, clock, ARM_JOINTS, angle_limits=(_MIN_ANGLES, _MAX_ANGLES))
        self._samples = SampleQueue(len(ARM), clock)
        self._angles = self.chain.read_angles()
        self.stiffness = float(self.chain.read_stiffnesses().min())  # minimum over the joints
        self._blocked_joint: str | None = None
        self._sampler = Sampler(self._sample_encoders, _SAMPLING_PERIOD, clock)

    def read(self) -> Samples:
        self._sampler.check_failure()
        self._samples.add_sample(self.get_angles().tolist())
        return self._samples.take_samples()

    def get_angles(self) -> Floats:
        self._angles = self.chain.read_angles()
        return self._angles

    @property
    def latest_angles(self) -> Floats:
        """(5,) rad: the cached reading, which needs no call to the robot."""
        return self._angles

    def follow(self, times: Floats, angles: Floats) -> Receipt:
        """Start a move, with `angles` clamped to the joint ranges and `times` extended to the speed limits."""
        angles = angles.clip(_MIN_ANGLES, _MAX_ANGLES)
        distances = np.abs(np.diff(angles, axis=0, prepend=self._angles[None]))
        distances[0] += ARM_PLAY  # NAOqi starts from the previous command, not from the measured angle
        min_durations = (distances / _MAX_MEAN_SPEEDS).max(axis=1)
        return self.chain.start_move(np.maximum(np.diff(times, prepend=0.0), min_durations).cumsum(), angles)

    def move_blocking(self, angles: Floats, duration: float, check_abort: Callable[[], None]) -> None:
        self.chain.move_blocking(angles.clip(_MIN_ANGLES, _MAX_ANGLES), duration, check_abort)

    def set_target(self, angles: Floats) -> None:
        self.chain.set_target(angles.clip(_MIN_ANGLES, _MAX_ANGLES), _STEERING_SPEED)

    def halt(self) -> None:
        self.chain.halt()

    def set_stiffness(self, stiffness: float) -> None:
        self.stiffness = min(self.stiffness, stiffness)
        if not stiffness:
            self.set_collision_protection(False)
        self.chain.ramp_stiffness(stiffness)
        self.stiffness = stiffness
        if stiffness:
            self.set_collision_protection(True)

    def release_joints(self, joints: Sequence[int]) -> None:
        self.set_collision_protection(False)
        self.chain.hold_position()
        self.stiffness = 0.0
        self.chain.release_joints(joints)

    def set_collision_protection(self, enabled: bool) -> None:
        """Enable it only for a stiff arm: NAOqi moves the stiff joints away from a protected limp arm."""
        self._link.call_if_supported("ALMotion", "setCollisionProtectionEnabled", "RArm", enabled)

    def take_blocked_joint(self) -> str | None:
        self._sampler.check_failure()
        joint, self._blocked_joint = self._blocked_joint, None
        return joint

    def close(self) -> None:
        self._sampler.close()

    def _sample_encoders(self) -> None:
        angles = self.get_angles()
        if self._clock.now() - self._samples.latest_time > _SAMPLING_PERIOD / 3:  # else `read` has just added a sample
            self._samples.add_sample(angles.tolist())
        if self.stiffness and self.chain.is_moving and (joint := self.chain.find_blocked_joint(angles)):
            self._blocked_joint = joint
            self.halt()
