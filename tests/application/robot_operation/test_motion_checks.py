"""The checks of `doctor --move`, on the simulator."""

import re

import numpy as np
import pytest

from application.robot_operation.motion_checks import run_motion_checks
from application.stop import Stop
from domain.game.geometry import Geometry
from domain.game.observer_localization import locate_observer
from domain.game.rig import Rig
from entrypoints import wiring


@pytest.mark.parametrize("offset", [0.0, 0.08])
def test_motion_checks_detect_observer_offset_and_command_delay(settings_with, offset):
    settings = settings_with(f"sim.observer_offset={offset}", f"sim.command_delay=[{2 * offset}, {2 * offset}]")
    with wiring.hardware(settings, Stop()) as (hardware, _):
        checks = list(run_motion_checks(hardware, settings.rules, Stop(), attended=True))
    assert [check.ok for check in checks] == [not offset] * 4
    assert float(re.search(r"observer_offset = (\S+),", checks[0].detail)[1]) == pytest.approx(offset, abs=0.03)


def test_observer_pose_is_recovered_from_exact_measurements():
    expected_rig = Rig(observer_distance=1.1, observer_offset=-0.2, observer_height=0.03, observer_yaw_deg=-12.0)
    positions = np.array([[0.25, 0.1, 0.15], [0.3, 0.0, 0.2], [0.28, -0.15, 0.15]])
    assert locate_observer(Rig(), positions, Geometry(expected_rig).to_observer(positions)) == expected_rig


@pytest.mark.parametrize(
    ("assignments", "expected_ok"),
    [
        (["sim.range_bias=-0.06"], True),
        (["sim.observer_distance=1.08"], False),
        (["sim.range_bias=0.06", "model.observer_position=[1, 0, 0]"], False),
    ],
)
def test_observer_pose_check_allows_for_an_uncalibrated_range_bias(settings_with, assignments, expected_ok):
    settings = settings_with(*assignments)
    with wiring.hardware(settings, Stop()) as (hardware, _):
        assert next(run_motion_checks(hardware, settings.rules, Stop(), attended=True)).ok == expected_ok
