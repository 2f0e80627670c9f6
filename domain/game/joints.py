"""The NAO V5 right arm, from Aldebaran's documentation and the public V5 URDF."""

import attrs

from domain.setting import Range, Vector


@attrs.frozen
class Joint:
    name: str
    offset: Vector  # m, from the parent joint, or from the torso origin
    axis: int  # 0, 1, 2 for x (forward), y (left), z (up)
    range_deg: Range
    max_speed: float  # rad/s, from the URDF: the simulated servo's limit
    no_load_speed: float  # rad/s, motor speed over gear ratio: the limit on a robot
    max_torque: float  # N m, from the URDF
    link_mass: float  # kg
    centre_of_mass: float  # m along the link's x axis
    stall_torque: float  # N m, from the motor's datasheet and the gear ratio


# Every array of arm angles has these five columns, in this order.
ARM = (
    Joint("RShoulderPitch", (0.0, -0.098, 0.100), 1, (-119.5, 119.5), 8.268, 7.46, 1.329, 0.0930, 0.0, 2.15),
    Joint("RShoulderRoll", (0.0, 0.0, 0.0), 2, (-76.0, 18.0), 7.194, 6.47, 1.783, 0.1578, 0.025, 2.48),
    Joint("RElbowYaw", (0.105, -0.015, 0.0), 0, (-119.5, 119.5), 8.268, 7.46, 1.547, 0.0648, -0.027, 2.15),
    Joint("RElbowRoll", (0.0, 0.0, 0.0), 2, (2.0, 88.5), 7.194, 6.47, 1.532, 0.0776, 0.026, 2.48),
    Joint("RWristYaw", (0.05595, 0.0, 0.0), 0, (-104.5, 104.5), 24.62, 17.4, 0.4075, 0.1853, 0.034, 0.48),
)
JOINT_NAMES = tuple(joint.name for joint in ARM)
PITCH, ROLL, ELBOW_YAW, ELBOW_ROLL, WRIST = range(len(ARM))
PEAK_TO_MEAN_SPEED = 1.5  # of a smooth rest-to-rest move
EFFECTOR_OFFSET: Vector = (0.05775, 0.0, -0.01231)  # m, from the wrist
LINK_GYRATION = 0.025  # m: radius of gyration of each link about its centre of mass
# Capsules on the wrist's x axis, and so invariant under wrist yaw: start x, end x, radius, in m.
FOREARM = (-ARM[WRIST].offset[0], 0.0, 0.028)
HAND = (0.0, 0.05, 0.025)
