"""The use cases of the `camera` commands, on in-memory ports."""

import itertools
from types import SimpleNamespace

import attrs
import numpy as np
import pytest

from application.camera.inspection import pick_color, track_ball, view_camera
from application.camera.ports import BoardView, IntrinsicsFit, PoseFit, TrackedFrame
from application.camera.setup import BoardPlacement, set_up_camera
from application.settings.camera import CameraSettings
from application.stop import Stop
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.rig import Rig
from domain.game.rules import Rules

CALIBRATED = CameraSettings(source="0", focal_length=560.0)
RULES = Rules(rig=Rig(observer_height=0.4))
TRUE_RIG = Rig(observer_height=0.4, observer_yaw_deg=-8.0, observer_pitch_deg=5.0, observer_roll_deg=2.0)
GOOD_FIT = IntrinsicsFit(560.0, 2.0, (320.0, 240.0), (-0.1, 0.02), (30.0,) * 15, 0.2)
GRID = np.array(list(itertools.product(range(6), range(4)))) * 30.0
UPRIGHT_OFFSETS = [(240, 200)] * 18
HELD_OFFSETS = [offset for offset in itertools.product((20, 140, 300, 460), (20, 130, 250, 370)) for _ in range(2)]


@attrs.define
class FakeBallCamera:
    position: tuple | None = (0.8, 0.0, -0.2)
    frame_rate: float = 30.0
    focal_length: float = 560.0
    color: str = "#20c040"
    frames: list = attrs.field(factory=list)
    size = (640, 480)

    def track_frame(self):
        self.frames.append(TrackedFrame(len(self.frames) / self.frame_rate, self.position and np.array(self.position)))
        return self.frames[-1]

    def get_recent_frames(self):
        return self.frames

    def draw_view(self):
        return b"png"

    def project_points(self, points):
        return (320, 240) - self.focal_length * points[:, 1:] / points[:, :1]

    def read_color(self, _pixel):
        return self.color


def run_setup(offsets, settings=CameraSettings(), fit=GOOD_FIT, axes=None):  # noqa: B008
    """Return the written table, for a board whose corners are at `GRID` plus each of `offsets` in turn."""
    views, tables = (BoardView(index / 30, GRID + offset) for index, offset in enumerate(offsets)), []
    pose = PoseFit(Geometry(TRUE_RIG).observer_axes if axes is None else axes, np.array([0.7, 0.0, 0.1]) / 0.035, 0.1)
    camera = SimpleNamespace(
        size=(640, 480),
        read_view=lambda: next(views, None),
        draw_view=lambda: b"png",
        fit_intrinsics=lambda _: fit,
        fit_pose=lambda *_: pose,
    )
    output = SimpleNamespace(
        path=None, check_writable=lambda: None, write_config=lambda table, *_: tables.append(table)
    )
    progress = SimpleNamespace(show=lambda *_: None)
    set_up_camera(camera, BoardPlacement((30, 0, 30), 35), settings, Rig(), RULES.game, output, progress, Stop())
    return tables[0]


@pytest.mark.parametrize(
    ("changes", "expected_names"),
    [({}, []), ({"position": None}, ["ball"]), ({"frame_rate": 15}, ["camera"]), ({"focal_length": 1000}, ["aim"])],
)
def test_each_fault_fails_only_its_own_check(changes, expected_names):
    view = view_camera(FakeBallCamera(**changes), CALIBRATED, RULES, 1.0, Stop())
    assert [check.name for check in view.checks if not check.ok] == expected_names


def test_track_is_in_the_learner_frame_and_ends_at_the_time_limit():
    rows = track_ball(FakeBallCamera(), RULES, 0.1, Stop())
    assert np.array(rows) == pytest.approx(np.array([(index / 30, 0.2, 0.0, 0.2) for index in range(4)]), abs=1e-4)


def test_picked_color_must_be_saturated_and_inside_the_frame():
    assert pick_color(FakeBallCamera(), CALIBRATED, (5, 5), 0.1, Stop()).color == "#20c040"
    with pytest.raises(InputError, match="too grey"):
        pick_color(FakeBallCamera(color="#a0a0a8"), CALIBRATED, (5, 5), 0.1, Stop())
    with pytest.raises(InputError, match="outside the frame"):
        pick_color(FakeBallCamera(), CALIBRATED, (640, 5), 0.1, Stop())


@pytest.mark.parametrize(("offsets", "settings"), [(HELD_OFFSETS, CameraSettings()), ([], CALIBRATED)])
def test_setup_writes_the_pose_as_the_observer_pose(offsets, settings):
    table = run_setup(UPRIGHT_OFFSETS + offsets, settings)
    assert Rig(**table["rig"]) == TRUE_RIG
    assert table["nao"]["camera"]["focal_length"] == 560
    assert "source" not in table["nao"]["camera"]


@pytest.mark.parametrize(
    ("offsets", "arguments", "expected_message"),
    [
        (HELD_OFFSETS, {}, "no stationary board"),
        (UPRIGHT_OFFSETS + HELD_OFFSETS[:-8], {}, "top right corner"),
        (UPRIGHT_OFFSETS + HELD_OFFSETS, {"fit": attrs.evolve(GOOD_FIT, tilts_deg=(3.0,) * 15)}, "tilt the board"),
        (UPRIGHT_OFFSETS + HELD_OFFSETS, {"fit": attrs.evolve(GOOD_FIT, focal_length_std=30.0)}, "tilt the board"),
        (UPRIGHT_OFFSETS + HELD_OFFSETS, {"axes": np.diag([-1.0, 1.0, -1.0])}, "TOP at the top"),
    ],
)
def test_setup_refuses_views_that_do_not_determine_the_camera(offsets, arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        run_setup(offsets, **arguments)
