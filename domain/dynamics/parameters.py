"""The parameters of one world, as a record that kernels read. Units are SI, and angles are in rad."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from domain.dynamics.kernel import Records
from domain.dynamics.settings import SimSettings
from domain.game.geometry import Geometry
from domain.game.joints import ARM, FOREARM, HAND
from domain.game.kinematics import to_local

_ROTOR_INERTIAS = np.array([1e-3, 1e-3, 1e-3, 1e-3, 1e-4])  # kg m², at the joint
_NEGLIGIBLE_INERTIA = 1e-12  # kg m²; avoids a division by zero
_HALF_FIELD_OF_VIEW = np.radians(60.9 / 2)  # horizontal, of a NAO V5

_COPIED_KEYS = (
    *("torso_height", "cup_height", "cup_base_radius", "cup_rim_radius", "cup_mass", "velcro", "ball_radius"),
    *("tether_length", "drag", "restitution", "friction", "start_swing", "servo_lag", "play_friction"),
    *("sway_damping", "sway_inertia", "command_delay", "command_cycle", "read_time", "sensor_rate"),
    *("tracker_latency", "tracker_noise", "tracker_dropout", "range_bias", "blur_loss"),
)


def create_records(rows: Sequence[dict[str, Any]]) -> Records:
    """Return a structured array (N,) of float fields, whose names and shapes are those of each of `rows`."""
    dtype = np.dtype([(name, np.float64, np.shape(value)) for name, value in rows[0].items()])
    return np.array([tuple(row.values()) for row in rows], dtype)


def create_world_parameters(worlds: Sequence[SimSettings]) -> Records:
    return create_records([_collect_parameters(sim) for sim in worlds])


def _collect_parameters(sim: SimSettings) -> dict[str, Any]:
    geometry, play = Geometry(sim), np.radians(sim.joint_play_deg)
    elbow, fingertips = to_local(geometry.cup_in_wrist, np.array([[FOREARM[0], 0, 0], [HAND[1], 0, 0]]))
    return {key: getattr(sim, key) for key in _COPIED_KEYS} | {
        "cup_in_wrist": geometry.cup_in_wrist,  # (3, 4)
        "elbow": elbow,  # (3,) in the cup frame, like `fingertips`
        "fingertips": fingertips,
        "eyelet": sim.rocking * sim.ball_radius,  # distance from the ball's centre to the string attachment
        "play": play,  # (5,), like the next five
        "offsets": np.radians(sim.joint_offset_deg),
        "rotor_inertias": np.where(play > 0, _ROTOR_INERTIAS, _NEGLIGIBLE_INERTIA),
        "max_speeds": [joint.max_speed for joint in ARM],
        "stall_torques": [joint.stall_torque * (sim.motor_torque or np.inf) for joint in ARM],
        "no_load_speeds": [joint.no_load_speed * sim.motor_speed if sim.motor_torque else np.inf for joint in ARM],
        "sway_rate": 2 * np.pi * sim.sway_frequency,  # rad/s
        "encoder_step": np.radians(sim.encoder_step_deg),
        "observer": [np.column_stack([geometry.observer_axes.T, geometry.observer_origin])],  # (1, 3, 4) pose
        "camera_rate": sim.camera_rate or sim.sensor_rate,
        "focal_length": sim.camera_width / 2 / np.tan(_HALF_FIELD_OF_VIEW),  # pixels
    }
