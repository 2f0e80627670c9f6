"""Converts a fit's covariance to the standard deviations used in reports and for domain randomization."""

import attrs
import numpy as np

from domain.arrays import Floats
from domain.calibration import parameters
from domain.calibration.innovations import FINITE_DIFFERENCE_STEP
from domain.calibration.parameters import compute_knot_in_effector, to_geometry
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.rig import Model, Rig, Uncertainty
from domain.setting import Vector

PROBABILITY_MARGIN = 0.1  # a probability within this distance of 0 or 1 counts as determined
# For each `Model` key: its `Uncertainty` key, and the maximum at which the value counts as determined.
_UNCERTAINTY_LIMITS = {
    "string_length": ("string_length", 0.0015),
    "knot_angle_deg": ("knot", 0.003),
    "cup_base": ("cup_base", 0.004),
    "cup_axis": ("cup_turn_deg", 2.0),
    "observer_position": ("sighting_offset", 0.004),
    "observer_turn_deg": ("observer_turn_deg", 1.5),
    "drag": ("drag", 0.03),
    "servo_lag": ("servo_lag", 0.005),
    "command_delay": ("command_delay", 0.005),
    "command_jitter": ("command_jitter", 0.003),
    "tracker_latency": ("tracker_latency", 0.005),
    "tracker_jitter": ("tracker_jitter", 0.003),
    "tracker_noise": ("tracker_noise", 0.002),
    "range_bias": ("range_bias", 0.02),
    "joint_play_deg": ("joint_play_deg", 0.5),
    "motor_torque": ("motor_torque", 0.1),
    "motor_speed": ("motor_speed", 0.1),
    "sway_frequency": ("sway_frequency", 0.3),
}


def compute_ball_uncertainty(
    base_uncertainty: Uncertainty,
    values: Floats,
    covariance: Floats,
    measured_rig: Rig,
    start_pose: Floats,
) -> Uncertainty:
    """Return `base_uncertainty` with the entries replaced that the ball fit determines."""
    geometry = to_geometry(values, measured_rig)
    ball_measurement = geometry.to_observer(compute_rest_position(geometry, start_pose))

    def compute_derived_values(values: Floats) -> Floats:
        perturbed_geometry = to_geometry(values, measured_rig)
        return np.append(
            compute_knot_in_effector(perturbed_geometry), perturbed_geometry.from_observer(ball_measurement)
        )

    perturbed_values = values + FINITE_DIFFERENCE_STEP * np.eye(len(values))
    differences = np.array([compute_derived_values(row) for row in perturbed_values]) - compute_derived_values(values)
    jacobian = differences / FINITE_DIFFERENCE_STEP
    parameter_std, derived_std = (
        np.sqrt(covariance.diagonal()),
        np.sqrt((jacobian.T @ covariance @ jacobian).diagonal()),
    )
    compliance = max(values[parameters.SWAY_COMPLIANCE], 1 / attrs.fields(Model).sway_inertia.metadata["within"][1])
    return attrs.evolve(
        base_uncertainty,
        string_length=float(parameter_std[parameters.STRING]),
        knot=_to_tuple(derived_std[:3]),
        cup_base=_to_tuple(parameter_std[parameters.CUP_BASE]),
        cup_turn_deg=_to_tuple(np.degrees(parameter_std[parameters.CUP_TURN])),
        observer_position=_to_tuple(parameter_std[parameters.OBSERVER_POSITION]),
        observer_turn_deg=_to_tuple(np.degrees(parameter_std[parameters.OBSERVER_TURN])),
        sighting_offset=_to_tuple(derived_std[3:]),
        drag=float(parameter_std[parameters.DRAG]),
        tracker_latency=float(parameter_std[parameters.LATENCY]),
        range_bias=float(parameter_std[parameters.RANGE_BIAS]),
        sway_frequency=float(parameter_std[parameters.SWAY_FREQUENCY]),
        sway_damping=float(parameter_std[parameters.SWAY_DAMPING]),
        sway_inertia=float(min(parameter_std[parameters.SWAY_COMPLIANCE] / compliance, 1.0) / compliance),
    )


def list_uncertain_keys(model: Model) -> tuple[str, ...]:
    keys = tuple(
        key for key, (name, limit) in _UNCERTAINTY_LIMITS.items() if np.max(getattr(model.uncertainty, name)) > limit
    )
    return (*keys, "rocking_chance") if PROBABILITY_MARGIN < model.rocking_chance < 1 - PROBABILITY_MARGIN else keys


def compute_rest_position(geometry: Geometry, pose: Floats) -> Floats:
    """Return the ball's rest position (3,), in m in the learner's frame, for the arm `pose` (5,)."""
    ball: Floats = compute_rest_positions(geometry, pose[None])[0]
    return ball


def _to_tuple(values: Floats) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
