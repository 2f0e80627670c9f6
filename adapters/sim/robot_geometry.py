"""A NAO model built from primitive shapes, because its meshes may not be redistributed. Lengths are in m."""

import numpy as np

from adapters.sim.shapes import Shape, create_box, create_rod, create_sphere
from domain.game.joints import ARM, ELBOW_YAW, FOREARM, HAND, PITCH

Colour = tuple[float, float, float, float]
Part = tuple[Colour, list[Shape]]

WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
BLUE: Colour = (0.16, 0.45, 0.8, 1.0)
GREY: Colour = (0.5, 0.52, 0.56, 1.0)
DARK: Colour = (0.1, 0.11, 0.13, 1.0)
GLOW: Colour = (0.4, 0.9, 1.0, 1.0)

SHOULDER = np.array(ARM[PITCH].offset)
UPPER_ARM_LENGTH = float(np.linalg.norm(ARM[ELBOW_YAW].offset))


def build_body(torso_height: float) -> list[Part]:
    """Return all parts except the right arm, in the torso frame."""
    return [*build_upper_body(), *_build_leg(0.05, -torso_height), *_build_leg(-0.05, -torso_height)]


def build_upper_body() -> list[Part]:
    return [*_build_head(), *_build_torso(), *_build_left_arm()]


def build_upper_arm() -> list[Part]:
    """Return the upper arm's parts, extending from the shoulder along z."""
    return [
        (WHITE, [create_rod((0, 0, 0.03), (0, 0, 0.07), 0.029)]),
        (GREY, [create_sphere((0, 0, UPPER_ARM_LENGTH), 0.024)]),
    ]


def build_forearm() -> list[Part]:
    """Return the parts of the forearm and hand, in the wrist frame."""
    fingers = [
        create_rod((HAND[1], y, z), (HAND[1] + 0.03, y, z), 0.007) for y, z in ((0.012, 0), (-0.012, 0), (0, -0.018))
    ]
    return [
        (WHITE, [create_rod((FOREARM[0] + 0.025, 0, 0), (FOREARM[1], 0, 0), FOREARM[2])]),
        (BLUE, [create_rod((HAND[0] + 0.015, 0, 0), (HAND[1] - 0.005, 0, 0), HAND[2])]),
        (GREY, fingers),
    ]


def _build_head() -> list[Part]:
    z, sides = 0.185, (-1, 1)
    return [
        (WHITE, [create_rod((0.005, -0.012, z), (0.005, 0.012, z), 0.055)]),
        (BLUE, [create_rod((-0.012, 0, z + 0.022), (0.014, 0, z + 0.022), 0.037)]),
        (BLUE, [create_rod((0.003, -0.069, z), (0.003, 0.069, z), 0.03, rounded=False)]),
        (
            GREY,
            [
                create_rod((0.003, -0.071, z), (0.003, 0.071, z), 0.02, rounded=False),
                create_rod((0, 0, 0.1), (0, 0, 0.14), 0.02),
            ],
        ),
        (GLOW, [create_rod((0.04, 0.026 * s, z), (0.0595, 0.028 * s, z), 0.012, rounded=False) for s in sides]),
        (
            DARK,
            [
                *(create_sphere((0.057, 0.028 * s, z), 0.006) for s in sides),
                create_box((0.052, 0, z - 0.026), (0.006, 0.012, 0.004)),
            ],
        ),
    ]


def _build_torso() -> list[Part]:
    return [
        (
            WHITE,
            [create_rod((0, -0.022, 0.065), (0, 0.022, 0.065), 0.055), create_rod((0, 0, -0.015), (0, 0, 0.03), 0.048)],
        ),
        (BLUE, [create_rod((0.03, -0.025, 0.08), (0.03, 0.025, 0.08), 0.026)]),
        (BLUE, [create_sphere((0, side * SHOULDER[1], SHOULDER[2]), 0.035) for side in (-1, 1)]),
        (
            GREY,
            [
                create_rod((0, -0.04, -0.075), (0, 0.04, -0.075), 0.03),
                create_rod((0, -0.09, 0.095), (0, 0.09, 0.095), 0.018),
            ],
        ),
        (GLOW, [create_sphere((0.046, 0, 0.045), 0.011)]),
    ]


def _build_left_arm() -> list[Part]:
    return [
        (
            WHITE,
            [
                create_rod((0, 0.106, 0.07), (0, 0.114, 0.03), 0.029),
                create_rod((0.012, 0.124, -0.03), (0.02, 0.124, -0.06), 0.028),
            ],
        ),
        (BLUE, [create_rod((0.024, 0.124, -0.075), (0.032, 0.122, -0.1), 0.025)]),
        (GREY, [create_sphere((0.003, 0.122, -0.003), 0.024)]),
        (GREY, [create_rod((x, 0.12, -0.11), (x + 0.005, 0.113, -0.14), 0.007) for x in (0.022, 0.042)]),
    ]


def _build_leg(y: float, sole: float) -> list[Part]:
    knee, ankle = sole + 0.148, sole + 0.045
    feet = [create_rod((-0.025, y + dy, sole + 0.018), (0.075, y + dy, sole + 0.018), 0.02) for dy in (-0.016, 0.016)]
    return [
        (WHITE, [create_rod((0, y, -0.11), (0.005, y, knee + 0.035), 0.036), *feet]),
        (WHITE, [create_rod((0.003, y, knee - 0.035), (0, y, ankle + 0.02), 0.04)]),
        (GREY, [create_rod((0.004, y - 0.036, z), (0.004, y + 0.036, z), 0.024, rounded=False) for z in (knee, ankle)]),
        (BLUE, [create_sphere((0.022, y, knee), 0.021), create_sphere((0.055, y, sole + 0.024), 0.02)]),
    ]
