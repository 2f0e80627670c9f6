"""Describes what a fit does not explain, and widens the uncertainty of the parameters that could compensate for it."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats
from domain.calibration.segment import FilteredSegment
from domain.game.joints import JOINT_NAMES, PITCH
from domain.game.rig import Model, Uncertainty

_MAX_SERVO_ERROR_DEG, _SERVO_ERROR_QUANTILE = 0.6, 0.9
_MOTOR_STD_PER_DEG = 0.1  # of the motor factors, per degree of the shoulder pitch's error
_FAST_SPEED = 0.7  # m/s
_MIN_FAST_COUNT = 20
_MAX_ERROR_RATIO = 1.3  # of the innovations' root-mean-square to its expected value
_MAX_REJECTED_FRACTION = 0.04
_MIN_UNDISTURBED_FRACTION = 0.25
# Standard deviations that are added for each unit by which the error ratio exceeds 1.
_SWING_DEVIATIONS = {"string_length": 0.005, "knot": 0.004, "drag": 0.05, "rocking": 0.2, "tracker_latency": 0.006}


def diagnose_servos(angle_errors: Floats, model: Model) -> tuple[list[str], dict[str, Any]]:
    """Return sentences and additional standard deviations, for the servo fit's `angle_errors` (M, 5) in rad."""
    errors = np.degrees(np.quantile(abs(angle_errors), _SERVO_ERROR_QUANTILE, axis=0))
    # Only the shoulder pitch is loaded enough for the position within its play to be predictable.
    limits = np.hypot(_MAX_SERVO_ERROR_DEG, 2 * np.multiply(model.joint_play_deg, np.arange(len(errors)) != PITCH))
    sentences = [
        f"{name} deviates from the simulated servo by over {error:.1f}° in {1 - _SERVO_ERROR_QUANTILE:.0%} of its "
        "encoder samples. Check it for wear or friction."
        for name, error, limit in zip(JOINT_NAMES, errors, limits, strict=True)
        if error > limit
    ]
    motor_deviation = _MOTOR_STD_PER_DEG * errors[PITCH]
    deviations = {"joint_play_deg": errors / 2, "joint_offset_deg": errors / 3}
    return sentences, deviations | dict.fromkeys(("motor_torque", "motor_speed"), motor_deviation)


def diagnose_ball(segments: Sequence[FilteredSegment]) -> tuple[list[str], dict[str, Any]]:
    """Return sentences and additional standard deviations, by key of `Uncertainty`."""
    innovations, scores, weights, is_accepted = (
        np.concatenate([getattr(segment, name) for segment in segments])
        for name in ("innovations", "scores", "weights", "is_accepted")
    )
    is_undisturbed, sentences, excess = weights > 1 / 2, [], 0.0
    is_fast = is_undisturbed & is_accepted & (np.linalg.norm(innovations["velocity"], axis=1) > _FAST_SPEED)
    if is_fast.sum() >= _MIN_FAST_COUNT and (ratio := np.sqrt(scores[is_fast].mean() / 3)) > _MAX_ERROR_RATIO:
        excess = ratio - 1
        sentences.append(
            f"In fast swings, the ball deviates from its predicted path {ratio:.1f} times as much as noise explains. "
            "Check that the string is inelastic and that the cup is rigidly mounted."
        )
    rejected_fraction = (is_undisturbed & ~is_accepted).sum() / max(is_undisturbed.sum(), 1)
    if rejected_fraction > _MAX_REJECTED_FRACTION:
        sentences.append(
            f"{rejected_fraction:.0%} of the ball measurements were rejected as false detections. "
            "Remove other objects of the ball's colour from the camera's view."
        )
    if is_undisturbed.mean() < _MIN_UNDISTURBED_FRACTION:
        excess = max(excess, 1 / 2)
        sentences.append(
            f"Only {is_undisturbed.mean():.0%} of the ball measurements fit an undisturbed swing. "
            "Add a probe, and check that nothing touches the string."
        )
    return sentences, {key: excess * deviation for key, deviation in _SWING_DEVIATIONS.items()}


def widen_uncertainty(model: Model, deviations: dict[str, Any]) -> Model:
    """Return `model` with independent errors of standard `deviations`, by key of `Uncertainty`, added."""
    fields = attrs.fields_dict(Uncertainty)
    widened: dict[str, Any] = {}
    for key, deviation in deviations.items():
        value = np.hypot(getattr(model.uncertainty, key), deviation).clip(*fields[key].metadata["within"])
        widened[key] = tuple(value.tolist()) if value.ndim else float(value)
    return attrs.evolve(model, uncertainty=attrs.evolve(model.uncertainty, **widened))
