"""Domain randomization: samples simulator settings around a fitted model."""

from typing import Any

import attrs
import numpy as np
from scipy.spatial.transform import Rotation

from domain.calibration import parameters
from domain.calibration.parameters import clip_to_bounds, compute_knot_in_effector, to_geometry, to_vector
from domain.calibration.simulation import create_sim_settings
from domain.calibration.uncertainty import PROBABILITY_MARGIN, compute_rest_position
from domain.dynamics.settings import SimSettings
from domain.game.joints import PITCH
from domain.game.rig import Model, Rig, Uncertainty
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings

# Minimum standard deviations. They cover differences between a real rig and the simulator that no parameter models.
FLOORS = Uncertainty(
    string_length=0.0015,
    knot=(0.0015, 0.0015, 0.0015),
    cup_turn_deg=(1.0, 1.0, 1.0),
    observer_turn_deg=(0.5, 0.5, 0.5),
    sighting_offset=(0.003, 0.0015, 0.0015),
    drag=0.02,
    servo_lag=0.003,
    command_delay=0.003,
    command_jitter=0.001,
    tracker_latency=0.003,
    tracker_jitter=0.002,
    tracker_noise=(0.002, 0.0005, 0.0005),
    joint_play_deg=(0.15, 0.15, 0.2, 0.2, 0.2),
    motor_torque=0.04,
    motor_speed=0.04,
    sway_frequency=0.12,
    range_bias=0.01,
    rocking=0.08,
    play_friction=0.003,
    joint_offset_deg=(0.12, 0.12, 0.12, 0.12, 0.12),
    sway_damping=0.015,
    sway_inertia=0.08,
    camera_rate=0.5,
    blur_loss=0.07,
    tracker_dropout=0.015,
)
_SAMPLED_KEYS = (
    *("drag", "servo_lag", "command_delay", "command_jitter", "tracker_latency", "tracker_jitter", "tracker_noise"),
    *("joint_play_deg", "motor_torque", "motor_speed", "sway_frequency", "range_bias", "rocking", "play_friction"),
    *("joint_offset_deg", "sway_damping", "sway_inertia", "camera_rate", "blur_loss", "tracker_dropout"),
)
# The keys whose value 0 disables an effect, with the minimum of a sample otherwise.
_OPTIONAL_MINIMA = {
    "joint_play_deg": 0.0,
    "motor_torque": 0.3,
    "sway_frequency": 1.5,
    "camera_rate": 1.0,
    "blur_loss": 0.0,
}
# Uniform ranges of the parameters that recordings do not identify.
_RESTITUTION_RANGE, _FRICTION_RANGE, _MASS_FACTOR_RANGE = (0.05, 0.55), (0.2, 0.9), (0.85, 1.2)
_MAX_DEVIATIONS = 2.5  # standard deviations
_DEFAULT_START_POSE = ActionScaling(GameSettings()).start_pose


def practice_world(rig: Rig, model: Model, rng: np.random.Generator) -> SimSettings:
    """Sample simulator settings from the uncertainty of `model`, with standard deviations of at least `FLOORS`."""
    sampled = {key: _sample_value(model, key, rng) for key in _SAMPLED_KEYS}
    # The arm's weight holds the shoulder pitch at one end of its play, so the fit constrains offset plus play.
    offsets = np.array(sampled["joint_offset_deg"])
    offsets[PITCH] -= sampled["joint_play_deg"][PITCH] - model.joint_play_deg[PITCH]
    sampled["joint_offset_deg"] = tuple(offsets.clip(*_get_bounds(Model, "joint_offset_deg")).tolist())
    # A swing differs completely without rocking, so a nearly certain estimate applies to every world.
    rocks = rng.uniform(PROBABILITY_MARGIN, 1 - PROBABILITY_MARGIN) < model.rocking_chance
    true_rig = _sample_rig(rig, model, sampled["range_bias"], rng)
    return attrs.evolve(
        create_sim_settings(true_rig, attrs.evolve(model, **sampled, rocking_chance=float(rocks))),
        cup_mass=float(np.clip(rig.cup_mass * rng.uniform(*_MASS_FACTOR_RANGE), *_get_bounds(Rig, "cup_mass"))),
        restitution=rng.uniform(*_RESTITUTION_RANGE),
        friction=rng.uniform(*_FRICTION_RANGE),
    )


def _sample_rig(rig: Rig, model: Model, range_bias: float, rng: np.random.Generator) -> Rig:
    values = to_vector(rig, model)
    fitted = to_geometry(values, rig)
    values[parameters.STRING] += _sample_error(model, "string_length", rng)
    cup_rotation = Rotation.from_rotvec(_sample_error(model, "cup_turn_deg", rng), degrees=True)
    values[parameters.CUP_TURN] = (cup_rotation * Rotation.from_rotvec(values[parameters.CUP_TURN])).as_rotvec()
    values[parameters.OBSERVER_TURN] += np.radians(_sample_error(model, "observer_turn_deg", rng))
    values[parameters.RANGE_BIAS] = range_bias
    # The fit constrains the knot and the resting ball: rotate the cup about the knot and the observer about the ball.
    rotated, ball = to_geometry(clip_to_bounds(values), rig), compute_rest_position(fitted, _DEFAULT_START_POSE)
    values[parameters.CUP_BASE] += compute_knot_in_effector(fitted) - compute_knot_in_effector(rotated)
    values[parameters.CUP_BASE] += _sample_error(model, "knot", rng)
    values[parameters.OBSERVER_POSITION] += ball - rotated.from_observer(fitted.to_observer(ball))
    values[parameters.OBSERVER_POSITION] += _sample_error(model, "sighting_offset", rng)
    return to_geometry(clip_to_bounds(values), rig).rig


def _sample_value(model: Model, key: str, rng: np.random.Generator) -> Any:
    value, (low, high) = getattr(model, key), _get_bounds(Model, key)
    if key in _OPTIONAL_MINIMA and not np.any(value):
        return value
    low = _OPTIONAL_MINIMA.get(key, low)
    if key == "sway_inertia":  # log-normal, because the sway's amplitude is its reciprocal
        sample = value * np.exp(_sample_error(model, key, rng) / value)
    else:
        sample = np.add(value, _sample_error(model, key, rng))
    sample = np.minimum(np.maximum(sample, low), high)
    return tuple(sample.tolist()) if sample.ndim else float(sample)


def _sample_error(model: Model, key: str, rng: np.random.Generator) -> Any:
    deviation = np.maximum(getattr(model.uncertainty, key), getattr(FLOORS, key))
    return deviation * rng.standard_normal(deviation.shape).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _get_bounds(owner: type, key: str) -> tuple[float, float]:
    low, high = getattr(attrs.fields(owner), key).metadata["within"]
    return low, high
