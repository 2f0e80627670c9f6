"""Manual measurements of a rig. Positions are relative to the center of the wrist, at a wrist yaw of 0."""

import math
import re
from typing import Any

import attrs

from domain.errors import InputError
from domain.setting import Vector


def _define_measurement(question: str, count: int = 1) -> Any:
    return attrs.field(default=None, metadata={"question": question, "count": count})


@attrs.frozen
class Measurements:
    """The measurements of a rig. A field is None if it was not measured.

    Args:
        cup_height_cm: From the cup's base to its rim. By default, from --base-cm to --rim-cm.
        rim_diameter_cm: Inside the cup, at the rim.
        base_diameter_cm: Inside the cup, at the base.
        cup_g: The cup's mass, with its tape.
        ball_diameter_cm: The ball's diameter.
        ball_g: The ball's mass.
        string_cm: From the knot to the ball's surface.
        base_cm: The centre of the cup's base: forward, left and up from the wrist's centre.
        rim_cm: The centre of the cup's opening, likewise.
        knot_cm: Where the string is tied to the rim, likewise.
        observer_cm: Between the observer's feet: forward, left and up from between the learner's.
        velcro: Whether velcro holds a caught ball: --velcro=no if not.
    """

    cup_height_cm: float | None = _define_measurement("Height of the cup, cm")
    rim_diameter_cm: float | None = _define_measurement("Inner diameter at the rim, cm")
    base_diameter_cm: float | None = _define_measurement("Inner diameter at the base, cm")
    cup_g: float | None = _define_measurement("Mass of the cup, g")
    ball_diameter_cm: float | None = _define_measurement("Diameter of the ball, cm")
    ball_g: float | None = _define_measurement("Mass of the ball, g")
    string_cm: float | None = _define_measurement("String, from the knot to the ball's surface, cm")
    base_cm: Vector | None = _define_measurement("Centre of the cup's base: forward, left and up from the wrist, cm", 3)
    rim_cm: Vector | None = _define_measurement("Centre of the cup's opening, likewise", 3)
    knot_cm: Vector | None = _define_measurement("The knot, likewise", 3)
    observer_cm: Vector | None = _define_measurement(
        "The observer's feet: forward, left and up from the learner's, cm", 3
    )
    velcro: bool | None = _define_measurement("Velcro in the cup, yes or no", 0)

    def __attrs_post_init__(self) -> None:
        for name, value in attrs.asdict(self, recurse=False).items():
            if not all(map(math.isfinite, value if isinstance(value, tuple) else [value or 0])):
                raise InputError(f"{format_flag(name)} must be finite, not {value}.")


def format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_answer(text: str, count: int) -> Any:
    """Parse `count` numbers, or yes/no if `count` is 0. A comma between two digits is a decimal separator."""
    if not count:
        if (word := text.strip().lower()) not in ("y", "yes", "n", "no"):
            raise InputError(f"Type yes or no, not {text!r}.")
        return word.startswith("y")
    words = re.split(r"[\s;]+|,\s+", text.replace("−", "-").strip())
    try:
        numbers = tuple(float(word.replace(",", ".")) for word in words)
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        expected_format = "a number" if count == 1 else f"{count} numbers with spaces between them"
        raise InputError(f"Type {expected_format}, without a unit, not {text!r}.")
    return numbers[0] if count == 1 else numbers
