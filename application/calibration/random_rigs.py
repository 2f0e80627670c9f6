"""Samples realistic rigs, together with the measurements that an operator would take of them."""

from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from application.settings.presets import Table
from application.settings.structuring import unstructure_settings
from domain.arrays import Floats
from domain.calibration.playability import adapt_game_to_rig
from domain.dynamics.settings import SimSettings
from domain.errors import InputError
from domain.game.geometry import compute_axis_and_knot_angle, compute_cup_rotation
from domain.game.joints import ARM
from domain.game.rig import OBSERVER_KEYS, Rig
from domain.game.settings import GameSettings
from domain.setting import Range

MOUNT_SHIFT, MOUNT_TURN_DEG = 0.04, 30.0
OBSERVER_SHIFT, OBSERVER_TURN_DEG = 0.03, 5.0
MEASUREMENT_ERROR = 0.005  # m: the maximum error of a measured length or point
MAX_LATENCY, MAX_DELAY = 0.12, 0.05  # s
MAX_PLAY_DEG = 2.0
STRING_LENGTH = (0.12, 0.24)  # m
UNIFORM_RANGES = {
    "motor_torque": (0.8, 1.2),
    "motor_speed": (0.8, 1.2),
    "sway_frequency": (2.0, 6.0),
    "camera_rate": (10.0, 30.0),
    "range_bias": (-0.06, 0.06),
    "blur_loss": (0.1, 0.5),
}

_MEASURED_KEYS = ("string_length", "cup_base", "cup_axis", "knot_angle_deg")


def sample_random_rig(seed: int | np.random.Generator) -> Table:
    """Return the settings layer of a playable rig.

    `[sim]` is the ground truth, `[rig]` its measurement, and `[game.arm]` what `setup` derives from that measurement.
    Translations and rotations are uniform within a 3-D ball.
    """
    rng, standard = np.random.default_rng(seed), SimSettings()
    true_rig, measured_rig, game = _sample_playable_rig(rng)
    sim = {
        **_select_measured_keys(true_rig),
        **{key: rng.uniform(*bounds) for key, bounds in UNIFORM_RANGES.items()},
        "joint_play_deg": rng.uniform(0, MAX_PLAY_DEG, len(ARM)).tolist(),
        "tracker_latency": _sample_range(standard.tracker_latency, MAX_LATENCY, rng),
        "command_delay": _sample_range(standard.command_delay, MAX_DELAY, rng),
    }
    for keys, radius in zip(OBSERVER_KEYS.values(), (OBSERVER_SHIFT, OBSERVER_TURN_DEG), strict=True):
        for key, change in zip(keys, _sample_ball(radius, rng).tolist(), strict=True):
            sim[key] = getattr(standard, key) + change
    return {"sim": sim, "rig": _select_measured_keys(measured_rig), "game": {"arm": unstructure_settings(game.arm)}}


def _sample_playable_rig(rng: np.random.Generator) -> tuple[Rig, Rig, GameSettings]:
    """Return the true rig, the measured rig, and the game for the measured rig."""
    standard = Rig()
    while True:
        rotation = Rotation.from_rotvec(_sample_ball(MOUNT_TURN_DEG, rng), degrees=True).as_matrix()
        true_rig = _create_rig(
            rng.uniform(*STRING_LENGTH),
            standard.cup_base + _sample_ball(MOUNT_SHIFT, rng),
            rotation @ compute_cup_rotation(standard.cup_axis, standard.knot_angle_deg),
        )
        measured_rig = _measure_rig(true_rig, rng)
        with suppress(InputError):
            adapt_game_to_rig(true_rig, GameSettings())
            return true_rig, measured_rig, adapt_game_to_rig(measured_rig, GameSettings())


def _measure_rig(rig: Rig, rng: np.random.Generator) -> Rig:
    """Return `rig` as derived from measurements of the string, the base's centre, the rim's centre and the knot."""
    knot_direction, _, axis = compute_cup_rotation(rig.cup_axis, rig.knot_angle_deg).T
    offsets = (np.zeros(3), rig.cup_height * axis, rig.cup_height * axis + rig.cup_rim_radius * knot_direction)
    base, rim, knot = (rig.cup_base + offset + _sample_ball(MEASUREMENT_ERROR, rng) for offset in offsets)
    y, z = np.cross(rim - base, knot - rim), rim - base
    rotation = np.column_stack([np.cross(y, z), y, z])
    string_length = rig.string_length + rng.uniform(-MEASUREMENT_ERROR, MEASUREMENT_ERROR)
    return _create_rig(string_length, base, rotation / np.linalg.norm(rotation, axis=0))


def _create_rig(string_length: float, cup_base: Floats, cup_rotation: Floats) -> Rig:
    axis, knot_angle = compute_axis_and_knot_angle(cup_rotation)
    return Rig(string_length=string_length, cup_base=tuple(cup_base.tolist()), cup_axis=axis, knot_angle_deg=knot_angle)


def _select_measured_keys(rig: Rig) -> Table:
    return {key: value for key, value in unstructure_settings(rig).items() if key in _MEASURED_KEYS}


def _sample_ball(radius: float, rng: np.random.Generator) -> Floats:
    direction = rng.standard_normal(3)
    return direction * float(radius * rng.random() ** (1 / 3) / np.linalg.norm(direction))


def _sample_range(standard: Range, max_value: float, rng: np.random.Generator) -> list[float]:
    """Return a range as wide as `standard`, uniformly positioned between 0 and `max_value`."""
    width = standard[1] - standard[0]
    low = rng.uniform(0, max_value - width)
    return [low, low + width]
