"""The description of a rig that the pretrained policy receives after its observation."""

import numpy as np

from domain.arrays import Floats32
from domain.game.geometry import create_geometry
from domain.game.joints import PITCH, ROLL, WRIST
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling


def compute_rig_features(rules: Rules) -> Floats32:
    """Return the believed geometry in the start pose, the joint ranges, and the fitted dynamics, in SI units."""
    geometry, scaling, rig, model = create_geometry(rules), ActionScaling(rules.game), rules.rig, rules.model
    cup = geometry.compute_cup_poses(scaling.start_pose[None])[0]
    sway_phase = 2 * np.pi * model.sway_frequency * rules.game.step_time  # what the next step meets
    return np.array(
        [
            *(rig.tether_length, rig.cup_height, rig.cup_rim_radius, rig.ball_radius),
            *cup[[0, 2], 2],  # the axis
            *cup[1, :1],  # the knot's direction
            *geometry.compute_knot_positions(cup),
            *(scaling.start_pose[WRIST], scaling.highest[PITCH], scaling.highest[ROLL]),
            *np.radians(model.joint_play_deg),
            *(model.motor_torque, model.motor_speed, model.servo_lag, model.command_delay, model.tracker_latency),
            *(model.sway_frequency, np.cos(sway_phase), np.sin(sway_phase), model.camera_rate or model.sensor_rate),
        ],
        np.float32,
    )
