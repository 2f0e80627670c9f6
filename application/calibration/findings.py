"""Formats a calibration for display."""

import attrs
import numpy as np

from application.calibration.fit import Calibration

# For each field of `Model`: the field of `Uncertainty`, the display unit, and the conversion factor to that unit.
_DISPLAY_FORMATS = {
    "string_length": ("string_length", "mm", 1e3),
    "cup_base": ("cup_base", "mm", 1e3),
    "cup_axis": ("", "", 1.0),
    "knot_angle_deg": ("", "°", 1.0),
    "observer_position": ("observer_position", "mm", 1e3),
    "observer_turn_deg": ("observer_turn_deg", "°", 1.0),
    "drag": ("drag", "", 1.0),
    "rocking_chance": ("", "", 1.0),
    "rocking": ("rocking", "", 1.0),
    "joint_play_deg": ("joint_play_deg", "°", 1.0),
    "joint_offset_deg": ("joint_offset_deg", "°", 1.0),
    "motor_torque": ("motor_torque", "", 1.0),
    "motor_speed": ("motor_speed", "", 1.0),
    "sway_frequency": ("sway_frequency", "Hz", 1.0),
    "sway_inertia": ("sway_inertia", "", 1.0),
    "servo_lag": ("servo_lag", "ms", 1e3),
    "command_delay": ("command_delay", "ms", 1e3),
    "command_jitter": ("command_jitter", "ms", 1e3),
    "tracker_latency": ("tracker_latency", "ms", 1e3),
    "tracker_jitter": ("tracker_jitter", "ms", 1e3),
    "tracker_noise": ("tracker_noise", "mm", 1e3),
    "range_bias": ("range_bias", "%", 100.0),
    "camera_rate": ("camera_rate", "Hz", 1.0),
    "tracker_dropout": ("tracker_dropout", "%", 100.0),
    "blur_loss": ("blur_loss", "%", 100.0),
}
_COMMAND_KEYS = {"servo_lag", "command_delay", "command_jitter"}
_ARM_KEYS = {"joint_play_deg", "motor_torque", "motor_speed"}
_MOUNT_KEYS = {"cup_axis", "cup_base"}


@attrs.frozen
class Finding:
    key: str
    value: str
    uncertainty: str  # one standard deviation
    settled: bool


def list_findings(calibration: Calibration) -> list[Finding]:
    model, uncertainty = calibration.model, calibration.model.uncertainty
    derived_uncertainties = {
        "cup_axis": f"{_format_value(uncertainty.cup_turn_deg, '°', 1.0)} about x, y, z",
        "rocking_chance": _format_value(float(np.sqrt(model.rocking_chance * (1 - model.rocking_chance))), "", 1.0),
        "knot_angle_deg": f"{_format_value(uncertainty.knot, 'mm', 1e3)} in the knot's position",
    }
    return [
        Finding(
            key,
            _format_value(getattr(model, key), unit, factor),
            derived_uncertainties.get(key) or _format_value(getattr(uncertainty, uncertainty_key), unit, factor),
            key not in calibration.unsettled,
        )
        for key, (uncertainty_key, unit, factor) in _DISPLAY_FORMATS.items()
    ]


def list_advice(calibration: Calibration) -> list[str]:
    """Return what the fit could not explain, and instructions for reducing the uncertainty of the unsettled keys."""
    unsettled, sentences = set(calibration.unsettled), list(calibration.unexplained)
    if unsettled & _COMMAND_KEYS:
        sentences.append("Delay, play and motors are observable only in commanded moves: add some with `naocup probe`.")
    if unsettled - _COMMAND_KEYS - _ARM_KEYS - _MOUNT_KEYS - {"sway_frequency"}:
        sentences.append("To reduce the uncertainty of the string and the observer, add probes.")
    if unsettled & _MOUNT_KEYS:
        sentences.append(
            "The cup's rotation about the knot is only weakly observable, in catches: measure it precisely."
        )
    return sentences


def _format_value(value: float | tuple[float, ...], unit: str, factor: float) -> str:
    numbers = ", ".join(f"{factor * item:z.{1 if unit else 3}f}" for item in np.atleast_1d(value))
    return f"{numbers} {unit}".replace(" °", "°").strip()
