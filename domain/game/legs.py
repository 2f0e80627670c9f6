"""Leg kinematics for a symmetric squat with flat, parallel feet, so that the feet never slide.

A leg pose is (3,): hip, knee and ankle pitch in rad.
"""

import numpy as np

from domain.arrays import Floats

PITCH_JOINTS = tuple(side + joint for side in "LR" for joint in ("HipPitch", "KneePitch", "AnklePitch"))
SIDEWAYS_JOINTS = ("LHipYawPitch", "LHipRoll", "LAnkleRoll", "RHipRoll", "RAnkleRoll")  # all stay at zero
STANDING = np.array([-0.14, 0.28, -0.14])  # the torso's origin is 0.331 m above the soles
# Knees and ankles rest on their mechanical stops. The hips do not, so their angle balances the torso over them.
CROUCHED = np.array([-0.85, 2.11, -1.18])

HIP_Y, ANKLE_HEIGHT = 0.05, 0.0452  # m
_HIP_Z, _THIGH, _SHIN = -0.085, 0.1, 0.1029  # m


def expand_squat(legs: Floats) -> Floats:
    """Return the angles (11,) of `PITCH_JOINTS` and `SIDEWAYS_JOINTS` for the pose `legs`."""
    return np.concatenate([legs, legs, np.zeros(len(SIDEWAYS_JOINTS))])


def compute_floor_axes(legs: Floats) -> Floats:
    """Return the floor's forward and upward unit vectors (2, 3) in the torso's frame, which a crouch tilts."""
    sine, cosine = np.sin(legs.sum()), np.cos(legs.sum())
    return np.array([[cosine, 0.0, -sine], [sine, 0.0, cosine]])


def compute_leg_points(legs: Floats) -> Floats:
    """Return the hip, knee and ankle positions (3, 3), in m in the torso frame, midway between the legs."""
    link_pitches = legs[:2].cumsum()
    links = -np.array([[_THIGH], [_SHIN]]) * np.column_stack([np.sin(link_pitches), np.zeros(2), np.cos(link_pitches)])
    return np.vstack([(0.0, 0.0, _HIP_Z), links]).cumsum(axis=0)


def compute_torso_height(legs: Floats) -> float:
    """Return the height of the torso's origin above the soles, in m."""
    return float(ANKLE_HEIGHT - compute_leg_points(legs)[2] @ compute_floor_axes(legs)[1])
