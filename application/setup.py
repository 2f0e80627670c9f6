"""The `setup` use case: convert manual measurements of a rig to a settings file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from application.config_output import ConfigOutput
from application.settings.layers import resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.setup_measurements import Measurements, format_flag
from domain.arrays import Floats
from domain.calibration.playability import adapt_game_to_rig
from domain.errors import InputError, RunError
from domain.game.geometry import Geometry, compute_cup_rotation
from domain.game.joints import EFFECTOR_OFFSET, JOINT_NAMES
from domain.game.kinematics import from_local
from domain.game.rig import OBSERVER_KEYS, Rig
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings
from domain.setting import SettingError

_CM = 0.01  # m
_MEASUREMENT_TOLERANCE = 0.015  # m; maximum disagreement between redundant measurements
_DECIMALS = 5
# For each scalar measurement: the field of `Rig`, and the conversion factor to its SI value.
_SCALAR_FIELDS = {
    "cup_height_cm": ("cup_height", _CM),
    "rim_diameter_cm": ("cup_rim_radius", _CM / 2),
    "base_diameter_cm": ("cup_base_radius", _CM / 2),
    "cup_g": ("cup_mass", 0.001),
    "ball_diameter_cm": ("ball_radius", _CM / 2),
    "ball_g": ("ball_mass", 0.001),
    "string_cm": ("string_length", _CM),
}
_CONFIG_COMMENT = "A measured rig and the arm's limits for it. Written by `naocup setup`; pass it as --config."

# Records one catch of the simulated teacher, or raises `RunError`.
RecordCatch = Callable[[Settings], object]


@attrs.frozen
class SetupOutput:
    file: Path
    drawing: Path
    start_deg: dict[str, float]  # by joint name
    rig: Table


def set_up_rig(
    measurements: Measurements,
    defaults: Rig,
    game: GameSettings,
    record_catch: RecordCatch,
    draw_rig: Callable[[Geometry, Floats], bytes],
    output: ConfigOutput,
) -> SetupOutput:
    """Write `[rig]` and `[game.arm]` for `measurements`, or raise `InputError` if the rig is not playable."""
    output.check_writable()
    rig = build_measured_rig(measurements, defaults)
    game = adapt_game_to_rig(rig, game)
    table = {"rig": unstructure_settings(rig), "game": {"arm": unstructure_settings(game.arm)}}
    check_teacher_catches(resolve({**table, "game": unstructure_settings(game)}), record_catch)
    drawing = draw_rig(Geometry(rig), ActionScaling(game).start_pose)
    start_deg = {name: rule.start_deg for name, rule in zip(JOINT_NAMES, game.arm.list_rules(), strict=True)}
    return SetupOutput(output.path, output.write_config(table, _CONFIG_COMMENT, drawing), start_deg, table["rig"])


def check_teacher_catches(settings: Settings, record_catch: RecordCatch) -> None:
    """Require one simulated catch, because geometry does not show whether the arm can throw the ball high enough."""
    try:
        record_catch(settings)
    except RunError as error:
        raise InputError(
            "This rig cannot be played: the simulated teacher makes no catch on it, even with the exact ball position. "
            "Use a string closer to 16 cm, a wider cup, or a mount closer to the standard one."
        ) from error


def build_measured_rig(measurements: Measurements, defaults: Rig) -> Rig:
    """Return `defaults` with each measured value replaced."""
    changes: dict[str, Any] = {}
    for name, (key, factor) in _SCALAR_FIELDS.items():
        if (value := getattr(measurements, name)) is not None:
            low, high = attrs.fields_dict(Rig)[key].metadata["within"]
            changes[key] = round(value * factor, _DECIMALS)
            if not low <= changes[key] <= high:
                raise InputError(
                    f"{format_flag(name)} must be from {low / factor:g} to {high / factor:g}, not {value:g}."
                )
    if measurements.velcro is not None:
        changes["velcro"] = measurements.velcro
    ball_radius, rim_radius = (changes.get(key, getattr(defaults, key)) for key in ("ball_radius", "cup_rim_radius"))
    if ball_radius >= rim_radius:
        raise InputError(
            "This rig cannot be played: the ball is at least as wide as the cup's opening. --ball-diameter-cm "
            f"({2 * ball_radius / _CM:g}) must be less than --rim-diameter-cm ({2 * rim_radius / _CM:g})."
        )
    rig = attrs.evolve(defaults, **changes)
    if measurements.observer_cm:
        position = dict(
            zip(OBSERVER_KEYS["observer_position"], _convert_to_meters(measurements.observer_cm), strict=True)
        )
        rig = _evolve_rig(rig, "observer_cm", **position)
    if measurements.base_cm:
        rig = _evolve_rig(rig, "base_cm", cup_base=_convert_to_meters(measurements.base_cm, EFFECTOR_OFFSET))
    return _apply_knot_position(_apply_rim_position(rig, measurements), measurements)


def compute_measurements(rig: Rig) -> Measurements:
    """Return the measurements that describe `rig`, rounded to 0.1 cm or g."""
    geometry = Geometry(rig)
    points = {"base_cm": np.zeros(3), "rim_cm": np.array([0, 0, rig.cup_height]), "knot_cm": geometry.knot_in_cup}
    positions = {name: from_local(geometry.cup_in_wrist, point) for name, point in points.items()}
    positions["observer_cm"] = geometry.observer_origin
    values: dict[str, Any] = {
        name: tuple(((position / _CM).round(1) + 0.0).tolist()) for name, position in positions.items()
    }
    values |= {name: round(getattr(rig, key) / factor, 1) for name, (key, factor) in _SCALAR_FIELDS.items()}
    return Measurements(**values, velcro=rig.velcro)


def build_partial_rig(measurements: Measurements, defaults: Rig) -> Rig:
    """Build the rig like `build_measured_rig`, but accept a narrow cup while the ball is not yet measured."""
    min_radius, _ = attrs.fields(Rig).ball_radius.metadata["within"]
    return build_measured_rig(measurements, attrs.evolve(defaults, ball_radius=min_radius))


def suggest_value(name: str, measurements: Measurements, defaults: Rig) -> Any:
    """Return the default of measurement `name`. Those of the rim and the knot depend on earlier `measurements`."""
    return getattr(
        compute_measurements(defaults if name in _SCALAR_FIELDS else build_partial_rig(measurements, defaults)), name
    )


def _apply_rim_position(rig: Rig, measurements: Measurements) -> Rig:
    if not measurements.rim_cm:
        return rig
    axis_vector = np.subtract(_convert_to_meters(measurements.rim_cm, EFFECTOR_OFFSET), rig.cup_base)
    length = float(np.linalg.norm(axis_vector))
    if measurements.cup_height_cm is None:
        rig = _evolve_rig(rig, "rim_cm", cup_height=round(length, _DECIMALS))
    if abs(length - rig.cup_height) > _MEASUREMENT_TOLERANCE:
        raise InputError(
            f"The centres of base and opening are {length / _CM:.1f} cm apart, but the cup is "
            f"{rig.cup_height / _CM:g} cm high. Measure --base-cm and --rim-cm again."
        )
    return attrs.evolve(rig, cup_axis=tuple(((axis_vector / length).round(_DECIMALS) + 0.0).tolist()))


def _apply_knot_position(rig: Rig, measurements: Measurements) -> Rig:
    if not measurements.knot_cm:
        return rig
    knot_offset = np.subtract(_convert_to_meters(measurements.knot_cm, EFFECTOR_OFFSET), rig.cup_base)
    x, y, z = knot_offset @ compute_cup_rotation(rig.cup_axis, 0.0)
    if (rim_distance := np.hypot(np.hypot(x, y) - rig.cup_rim_radius, z - rig.cup_height)) > _MEASUREMENT_TOLERANCE:
        raise InputError(
            f"The knot would be {rim_distance / _CM:.1f} cm from the rim. Tie it there, and measure --knot-cm again."
        )
    return attrs.evolve(rig, knot_angle_deg=round(float(np.degrees(np.arctan2(y, x))), 1) + 0.0)


def _convert_to_meters(values_cm: tuple[float, ...], origin: tuple[float, ...] = (0.0, 0.0, 0.0)) -> tuple[float, ...]:
    return tuple(round(value * _CM - offset, _DECIMALS) for value, offset in zip(values_cm, origin, strict=True))


def _evolve_rig(rig: Rig, name: str, **changes: Any) -> Rig:
    try:
        return attrs.evolve(rig, **changes)
    except SettingError as error:
        raise InputError(f"{format_flag(name)} is out of range: in metres, rig.{error}. Measure in cm.") from error
