"""Selects the next skill in the throw-based game."""

import enum

import attrs
import numpy as np

from domain.game.geometry import Geometry
from domain.game.recording import Samples
from domain.primitives.settings import ThrowSettings
from domain.primitives.swing_damping import Swing

_MIN_OBSERVED_TIME = 2.0  # s of free swing required for a reliable amplitude estimate
_MAX_DAMPING_COUNT = 8  # holding the arm extended heats it, and further damping moves rarely help
_MIN_MEASUREMENT_COUNT = 5
_MAX_STUCK_DEPTH = 0.6  # below the knot, as a fraction of the tether length
_MAX_STUCK_SPREAD = 0.04  # m root-mean-square


class Skill(enum.Enum):
    DAMP_SWING = "calm the ball"  # also moves to the start pose
    RETURN = "go to the start pose"
    THROW = "throw"
    EJECT_BALL = "tip the ball out"


@attrs.frozen
class Situation:
    swing: Swing | None  # None unless the ball swings freely
    residual_swing: float  # m of amplitude that damping cannot remove
    stuck: bool
    at_start: bool  # whether the arm is in its start pose
    damping_count: int  # damping moves since the last throw
    remaining_damping_count: float  # damping moves that fit before the deadline for a throw


def choose_skill(situation: Situation, settings: ThrowSettings) -> Skill:
    if situation.stuck:
        return Skill.EJECT_BALL
    swing, max_size = situation.swing, settings.calm_swing + situation.residual_swing
    is_damped = swing is not None and swing.size < max_size and swing.observed_time >= _MIN_OBSERVED_TIME
    can_damp = settings.calm and situation.damping_count < _MAX_DAMPING_COUNT and situation.remaining_damping_count >= 1
    if can_damp and not is_damped:
        return Skill.DAMP_SWING
    return Skill.THROW if situation.at_start else Skill.RETURN


def is_stuck(geometry: Geometry, joints: Samples, ball_measurements: Samples) -> bool:
    """Return whether the ball is stationary well above its rest position: in the cup, or jammed against it."""
    if len(ball_measurements) < _MIN_MEASUREMENT_COUNT:
        return False
    positions = geometry.from_observer(ball_measurements.values)
    knot = geometry.compute_knot_positions(geometry.compute_cup_poses(joints.values[-1:]))[0]
    is_elevated = np.median(positions[:, 2]) > knot[2] - _MAX_STUCK_DEPTH * geometry.rig.tether_length
    return bool(is_elevated and positions.var(axis=0).sum() < _MAX_STUCK_SPREAD**2)
