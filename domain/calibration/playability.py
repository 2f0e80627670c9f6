"""Computes the start pose and joint ranges for a cup mount, and rejects rigs on which the task is infeasible."""

import itertools

import attrs
import numpy as np

from domain.arrays import Floats
from domain.calibration.uncertainty import compute_rest_position
from domain.dynamics.cup import CATCH_DEPTH
from domain.dynamics.pendulum import GRAVITY
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.joints import ARM, EFFECTOR_OFFSET, ELBOW_YAW, PITCH, ROLL, WRIST
from domain.game.kinematics import compute_effector_poses, from_local, to_local
from domain.game.rig import Rig
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings, JointRule

_BODY_BOX = np.array([[-0.06, -0.075, -0.11], [0.06, 0.135, 0.245]])  # m in the torso's frame
_MARGIN = 0.01  # m of clearance from the body and the floor
_BALL_CLEARANCE = 0.003  # m of radial clearance for a ball entering the cup
_MIN_FOREARM_DISTANCE = 0.012  # m from the forearm's axis; a smaller distance exceeds any plausible measurement error
_MAX_HAND_DISTANCE = 0.12  # m from the hand to the cup
_MAX_LOAD_FRACTION = 0.4  # of the shoulder's maximum torque, for cup and ball; the arm's own weight needs half
_MIN_OPENING_ELEVATION_DEG = 45.0  # above the horizontal
_WRIST_OFFSETS_DEG = sorted(range(-45, 46, 5), key=abs)
_MIN_ROLL_RANGE_DEG, _MIN_PITCH_RANGE_DEG = 20.0, 12.0


def adapt_game_to_rig(rig: Rig, game: GameSettings) -> GameSettings:
    """Return `game` with a wrist start angle that levels the cup, and ranges that avoid the body and the floor.

    Raise `InputError` if the task is infeasible on `rig`.
    """
    geometry = Geometry(rig)
    _check_string_and_ball(rig)
    _check_grip(geometry)
    game = _limit_roll_range(geometry, _limit_pitch_range(geometry, _adapt_wrist_range(geometry, game)))
    _check_load(geometry, ActionScaling(game).start_pose)
    return game


def compute_cup_surface(geometry: Geometry, pose: Floats) -> Floats:
    """Return rings of points (8, 25, 3) from base to rim, in m in the learner's frame, for the arm `pose` (5,)."""
    cup = geometry.compute_cup_poses(pose[None])[0]
    rings: Floats = _compute_cup_rings(geometry.rig) @ cup[:, :3].T + cup[:, 3]
    return rings


def compute_body_box(rig: Rig) -> Floats:
    """Return the corners (2, 3) of the bounding box of trunk, left arm and head, in m in the learner's frame."""
    box: Floats = _BODY_BOX + np.array([0.0, 0.0, rig.torso_height])
    return box


def compute_arm_points(pose: Floats, torso_height: float) -> Floats:
    """Return the shoulder, elbow, wrist and hand positions (4, 3), in m in the learner's frame."""
    effector, wrist = compute_effector_poses(pose[None], torso_height)[0], -np.array(EFFECTOR_OFFSET)
    along_forearm = [
        from_local(effector, np.add(wrist, (x, 0, 0))) for x in (-ARM[WRIST].offset[0], 0, EFFECTOR_OFFSET[0])
    ]
    return np.array([np.add(ARM[PITCH].offset, (0, 0, torso_height)), *along_forearm])


def _compute_cup_rings(rig: Rig) -> Floats:
    height_fraction, angle = np.linspace(0, 1, 8)[:, None], np.linspace(0, 2 * np.pi, 25)
    radius = rig.cup_base_radius + height_fraction * (rig.cup_rim_radius - rig.cup_base_radius)
    return np.stack(
        np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height_fraction * rig.cup_height), -1
    )


def _check_string_and_ball(rig: Rig) -> None:
    if rig.cup_height < CATCH_DEPTH + rig.ball_radius:
        min_height = _format_centimeters(CATCH_DEPTH + rig.ball_radius)
        raise _create_unplayable_error(f"the cup is too shallow to hold this ball. Use one at least {min_height} high")
    radius = rig.cup_rim_radius + (rig.cup_base_radius - rig.cup_rim_radius) * CATCH_DEPTH / rig.cup_height
    if min(radius, rig.cup_rim_radius) < rig.ball_radius + _BALL_CLEARANCE:
        raise _create_unplayable_error("the ball would stick in the cup's opening. Use a smaller ball or a wider cup")
    if rig.string_length < (min_length := rig.cup_rim_radius + rig.ball_radius):
        raise _create_unplayable_error(
            f"the string is too short to swing the ball over the rim. Use at least {_format_centimeters(min_length)}"
        )


def _check_grip(geometry: Geometry) -> None:
    mount = geometry.cup_in_wrist
    points = (_compute_cup_rings(geometry.rig) @ mount[:, :3].T + mount[:, 3]).reshape(-1, 3)
    forearm = np.linspace((-ARM[WRIST].offset[0], 0, 0), (0, 0, 0), 8)
    intersects_forearm = np.linalg.norm(points[:, None] - forearm, axis=2).min() < _MIN_FOREARM_DISTANCE
    if intersects_forearm or any(map(geometry.is_inside_cup, to_local(mount, forearm))):
        raise _create_unplayable_error(
            "the cup would pass through the forearm. Measure its position again, from the wrist's centre"
        )
    if (gap := np.linalg.norm(points - EFFECTOR_OFFSET, axis=1).min()) > _MAX_HAND_DISTANCE:
        raise _create_unplayable_error(
            f"the cup would be {_format_centimeters(gap)} from the hand. Measure its position from the wrist's centre"
        )


def _adapt_wrist_range(geometry: Geometry, game: GameSettings) -> GameSettings:
    """Return `game` with the wrist's start angle and range shifted to suit the mount, within the joint limits."""
    _, left, up = geometry.cup_in_wrist[:, 2]
    level_angle_deg = -np.degrees(np.arctan2(up, left)) - game.arm.list_rules()[ELBOW_YAW].start_deg
    rule, (lowest, highest), can_face_upward = game.arm.RWristYaw, ARM[WRIST].range_deg, False
    for start in (float(round(level_angle_deg + offset)) for offset in _WRIST_OFFSETS_DEG):
        if not lowest <= start <= highest:
            continue
        low, high = np.clip(np.add(rule.range_deg, start - rule.start_deg), lowest, highest).tolist()
        candidate = _replace_joint_rule(game, "RWristYaw", JointRule((low, high), rule.step_deg, start))
        scaling = ActionScaling(candidate)
        if _compute_steepest_opening_deg(geometry, scaling) >= _MIN_OPENING_ELEVATION_DEG:
            can_face_upward = True
            if _is_ball_unobstructed(geometry, scaling.start_pose):
                return candidate
    if can_face_upward:
        raise _create_unplayable_error(
            "the string or the ball would lie against the cup. Tie the string to the rim's lower side"
        )
    raise _create_unplayable_error(
        "the wrist cannot turn the opening upwards. Mount the cup across the hand, opening to the left"
    )


def _compute_steepest_opening_deg(geometry: Geometry, scaling: ActionScaling) -> float:
    poses = np.tile(scaling.start_pose, (30, 1))
    poses[:, WRIST] = np.linspace(scaling.lowest[WRIST], scaling.highest[WRIST], len(poses))
    return float(np.degrees(np.arcsin(geometry.compute_cup_poses(poses)[:, 2, 2].max().clip(-1, 1))))


def _is_ball_unobstructed(geometry: Geometry, pose: Floats) -> bool:
    """Return whether the resting ball and its string are clear of the cup at the arm `pose` (5,)."""
    rig, ball = geometry.rig, compute_rest_position(geometry, pose)
    outward_offset = to_local(geometry.compute_cup_poses(pose[None])[0], ball)[0] - rig.cup_rim_radius
    min_distance = np.linalg.norm(compute_cup_surface(geometry, pose) - ball, axis=2).min()
    return bool(outward_offset > rig.tether_length / 4 and min_distance > rig.ball_radius + _MARGIN)


def _limit_roll_range(geometry: Geometry, game: GameSettings) -> GameSettings:
    """Return `game` with the shoulder roll range reduced until the cup cannot hit the body."""
    rule, scaling = game.arm.RShoulderRoll, ActionScaling(game)
    low, high = rule.range_deg
    while _touches_body(geometry, scaling, np.radians(high)):
        high -= 1.0
        if high - low < _MIN_ROLL_RANGE_DEG:
            raise _create_unplayable_error("the cup would hit the robot's body. Mount it further forward")
    return _replace_joint_rule(game, "RShoulderRoll", JointRule((low, high), rule.step_deg, min(rule.start_deg, high)))


def _touches_body(geometry: Geometry, scaling: ActionScaling, roll: float) -> bool:
    low, high = compute_body_box(geometry.rig) + np.array([[-_MARGIN], [_MARGIN]])
    for pitch, wrist in itertools.product(*np.linspace(scaling.lowest, scaling.highest, 6).T[[PITCH, WRIST]]):
        pose = scaling.start_pose.copy()
        pose[[PITCH, ROLL, WRIST]] = pitch, roll, wrist
        points = compute_cup_surface(geometry, pose)
        if ((low < points) & (points < high)).all(axis=2).any():
            return True
    return False


def _limit_pitch_range(geometry: Geometry, game: GameSettings) -> GameSettings:
    """Return `game` with the shoulder pitch range reduced until the ball cannot touch the floor."""
    rule, pose = game.arm.RShoulderPitch, ActionScaling(game).start_pose
    low, high = rule.range_deg
    while True:
        pose[PITCH] = np.radians(high)
        if compute_rest_position(geometry, pose)[2] >= geometry.rig.ball_radius + _MARGIN:
            return _replace_joint_rule(
                game, "RShoulderPitch", JointRule((low, high), rule.step_deg, min(rule.start_deg, high))
            )
        high -= 1.0
        if high - low < _MIN_PITCH_RANGE_DEG:
            raise _create_unplayable_error(
                "the ball would touch the floor. Shorten the string, or mount the cup higher"
            )


def _check_load(geometry: Geometry, pose: Floats) -> None:
    rig, reach = geometry.rig, max(compute_cup_surface(geometry, pose)[..., 0].mean(), _MARGIN)
    if rig.cup_mass + rig.ball_mass > (max_mass := _MAX_LOAD_FRACTION * ARM[PITCH].max_torque / (GRAVITY * reach)):
        raise _create_unplayable_error(
            f"cup and ball are too heavy for the shoulder. Keep them under {1000 * max_mass:.0f} g together"
        )


def _replace_joint_rule(game: GameSettings, joint: str, rule: JointRule) -> GameSettings:
    return attrs.evolve(game, arm=attrs.evolve(game.arm, **{joint: rule}))


def _create_unplayable_error(reason: str) -> InputError:
    return InputError(f"This rig cannot be played: {reason}.")


def _format_centimeters(metres: float) -> str:
    return f"{100 * metres:.1f} cm"
