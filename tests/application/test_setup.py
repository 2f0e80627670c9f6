import attrs
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from application.setup import build_measured_rig, compute_measurements, set_up_rig
from application.setup_measurements import Measurements
from domain.calibration.playability import adapt_game_to_rig
from domain.errors import InputError, RunError
from domain.game.geometry import Geometry, compute_axis_and_knot_angle, compute_cup_rotation
from domain.game.rig import Rig
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings
from tests.support.experiments import MemoryConfigOutput

DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])


def create_remounted_rig(shift, turn_deg):
    rotation = Rotation.from_rotvec(turn_deg, degrees=True).as_matrix() @ compute_cup_rotation(Rig().cup_axis, 0.0)
    axis, knot_angle = compute_axis_and_knot_angle(rotation)
    return Rig(cup_base=tuple(np.add(Rig().cup_base, shift)), cup_axis=axis, knot_angle_deg=knot_angle)


def test_measurements_convert_to_effector_frame():
    measurements = Measurements(
        base_cm=(12, 0, 0), rim_cm=(12, 6, 8), knot_cm=(18, 6, 8), rim_diameter_cm=12, ball_g=15
    )
    rig = build_measured_rig(measurements, Rig())
    assert rig.cup_base == pytest.approx((0.12 - 0.05775, 0, 0.01231))
    assert rig.cup_axis == pytest.approx((0, 0.6, 0.8))
    assert (rig.cup_height, rig.cup_rim_radius, rig.ball_mass, rig.knot_angle_deg) == (0.1, 0.06, 0.015, -90)


def test_measurements_round_trip():
    rig = attrs.evolve(create_remounted_rig([0.02, -0.01, 0.03], [10, 25, -15]), string_length=0.2, velcro=False)
    rebuilt = build_measured_rig(compute_measurements(rig), Rig())
    assert Geometry(rebuilt).cup_in_wrist == pytest.approx(Geometry(rig).cup_in_wrist, abs=0.02)
    assert rebuilt.cup_base == pytest.approx(rig.cup_base, abs=0.001)
    assert (rebuilt.string_length, rebuilt.velcro) == (0.2, False)


def test_default_rig_keeps_default_game_settings():
    assert adapt_game_to_rig(Rig(), GameSettings()) == GameSettings()


@pytest.mark.parametrize("turn", 30 * DIRECTIONS, ids=str)
def test_cup_offset_by_4_cm_and_30_degrees_is_leveled(turn):
    for shift in 0.04 * DIRECTIONS:
        rig = create_remounted_rig(shift, turn)
        game = adapt_game_to_rig(rig, GameSettings())
        assert game.arm.RWristYaw.start_deg == pytest.approx(-turn[0], abs=1)
        assert abs(Geometry(rig).compute_cup_poses(ActionScaling(game).start_pose[None])[0, 2, 2]) < 0.15


def test_joint_range_is_narrowed_to_avoid_floor_and_body():
    assert adapt_game_to_rig(Rig(string_length=0.23), GameSettings()).arm.RShoulderPitch.range_deg[1] < 22
    rear_mounted_rig = Rig(cup_base=(-0.03, 0.04, 0.012))
    assert adapt_game_to_rig(rear_mounted_rig, GameSettings()).arm.RShoulderRoll.range_deg[1] < 18


@pytest.mark.parametrize(
    ("measurements", "reason"),
    [
        ({"ball_diameter_cm": 11}, "as wide as the cup"),
        ({"ball_diameter_cm": 9.5}, "stick"),
        ({"cup_height_cm": 5}, "shallow"),
        ({"string_cm": 6}, "too short"),
        ({"string_cm": 40}, "floor"),
        ({"string_cm": 0.16}, "--string-cm must be from 5 to 50"),
        ({"cup_g": 200}, "heavy"),
        ({"base_cm": (0, -5, 0)}, "forearm"),
        ({"base_cm": (25, 0, 0)}, "from the hand"),
        ({"base_cm": (128, -10, 0)}, "--base-cm is out of range"),
        ({"base_cm": (10, 0, 0), "rim_cm": (21, 0, 0)}, "upwards"),
        ({"rim_cm": (12.8, -1, -11)}, "upwards"),
        ({"rim_cm": (12.8, 15, 0), "cup_height_cm": 11}, "16.0 cm apart"),
        ({"knot_cm": (12.8, 10, 5)}, "lower side"),
        ({"knot_cm": (12.8, 5, -5)}, "from the rim"),
        ({"knot_cm": (float("nan"), 5, -5)}, "finite"),
    ],
)
def test_unplayable_rig_raises_input_error(measurements, reason):
    with pytest.raises(InputError, match=reason):
        adapt_game_to_rig(build_measured_rig(Measurements(**measurements), Rig()), GameSettings())


def run_setup(output, record_catch):
    measurements = Measurements(string_cm=17.5)
    return set_up_rig(measurements, Rig(), GameSettings(), record_catch, lambda _geometry, _pose: b"drawing", output)


def test_setup_simulates_measured_rig_and_writes_it():
    output, simulated_settings = MemoryConfigOutput(), []
    result = run_setup(output, simulated_settings.append)
    assert [settings.sim.string_length for settings in simulated_settings] == [0.175]
    assert (output.table["rig"], output.figure) == (result.rig, b"drawing")
    assert result.rig["string_length"] == 0.175


@pytest.mark.parametrize(("is_writable", "message"), [(True, "no catch"), (False, "exists")])
def test_setup_writes_nothing_if_teacher_fails_or_output_exists(is_writable, message):
    def fail_recording(_settings):
        raise RunError("The teacher missed.")

    output = MemoryConfigOutput(is_writable=is_writable)
    with pytest.raises(InputError, match=message):
        run_setup(output, fail_recording)
    assert output.table is None
