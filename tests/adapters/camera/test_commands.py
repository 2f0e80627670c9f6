"""The commands with one virtual NAO and its rendered webcam, or a video file."""

import csv
from unittest import mock

import cv2
import numpy as np
import pytest

from adapters.nao.naoqi import VIRTUAL_SERVICE
from application.settings.layers import resolve
from application.stop import Stop
from benchmarks.webcam_tracking import write_video
from domain.game.geometry import Geometry
from domain.vision.virtual_scene import VirtualScene
from entrypoints import wiring
from entrypoints.cli.main import main


@pytest.fixture(scope="module")
def robot_flags(shared_virtual_nao):
    return [f"--learner={shared_virtual_nao.addresses['learner']}", "--camera=virtual"]


@pytest.fixture(scope="module")
def config(robot_flags, tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.toml"
    assert main(["camera", "setup", *robot_flags, f"--out={path}"]) == 0
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Its settings file has the same name, with .toml."""
    return write_video(tmp_path_factory.mktemp("video") / "ball.avi", 20).with_suffix(".avi")


def test_tracker_measures_the_true_position_with_the_settings_from_the_board(virtual_nao, config):
    robot = {"learner": virtual_nao.addresses["learner"], "camera": {"source": "virtual"}}
    settings = resolve(wiring.read_settings(config), {"backend": "nao", "nao": robot})
    assert settings.nao.camera.focal_length == pytest.approx(565, rel=0.01)
    with wiring.hardware(settings, Stop()) as (hardware, _):
        hardware.body.stand()
        hardware.tracker.read()
        hardware.clock.wait_until(hardware.clock.now() + 0.9)  # one swing
        samples = hardware.tracker.read()
        scene = VirtualScene.from_rows(virtual_nao.services["learner"][VIRTUAL_SERVICE].scene())
        virtual_nao.inject_fault("blind")
        hardware.clock.wait_until(hardware.clock.now() + 0.3)
        assert len(hardware.tracker.read()) <= 3  # the frames in transit; the second red ball is not reported
    assert np.diff(samples.stamps) == pytest.approx([1 / 30] * 26, abs=0.002)
    assert Geometry(settings.rig).from_observer(samples.values[-1]) == pytest.approx(scene.ball, abs=0.025)


def test_doctor_writes_the_view_without_an_observer(virtual_nao, robot_flags, config, naocup):
    status, result, errors = naocup("doctor", *robot_flags, f"--config={config}", "--json")
    assert status == 0, (result, errors)
    assert [check["name"] for check in result["checks"][-3:]] == ["ball", "camera", "aim"]
    assert cv2.imread(result["image"]).shape == (480, 640, 3)


def test_video_is_tracked_and_its_color_is_picked(video, naocup, tmp_path):
    status, result, errors = naocup(
        "camera", "track", f"--config={video.with_suffix('.toml')}", "--out=b.csv", "--json"
    )
    assert (status, result["frames"], result["detections"]) == (0, 20, 20), errors
    rows = list(csv.DictReader((tmp_path / "b.csv").read_text().splitlines()))
    assert [float(row["time"]) for row in rows] == pytest.approx(np.arange(20) / 30, abs=1e-3)
    view_flags = ["camera", "view", f"--camera={video}", "--seconds=0.1", "--color=blue"]
    assert naocup(*view_flags)[0] == 1
    status, result, errors = naocup(*view_flags, "--pick", 127, 294, "--json")  # the red box; replaces the first image
    assert status == 0, (result, errors)
    assert list(bytes.fromhex(result["color"][1:])) == pytest.approx([205, 40, 45], abs=30)


def test_board_replaces_only_an_earlier_board(naocup, tmp_path):
    assert [naocup("camera", "board")[0] for _ in range(2)] == [0, 0]
    (tmp_path / "board.pdf").write_text("thesis")
    assert naocup("camera", "board")[0] == 2
    assert (tmp_path / "board.pdf").read_text() == "thesis"


@pytest.mark.parametrize(
    "command",
    [
        "doctor",
        "train --backend=nao",
        "record --backend=nao --episodes=1 --out=d.csv",
        "camera view",
        "camera setup --out=c.toml",
        "camera track --out=b.csv",
    ],
)
@pytest.mark.parametrize(("source", "expected_message"), [("3", "Cannot open the camera 3"), ("gone.mp4", "gone.mp4")])
def test_missing_camera_exits_with_2_and_writes_nothing(
    robot_flags, naocup, tmp_path, monkeypatch, command, source, expected_message
):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _index: mock.Mock(isOpened=lambda: False))
    status, _, errors = naocup(*command.split(), robot_flags[0], f"--camera={source}")
    assert (status, expected_message in errors, errors.count("\n")) == (2, True, 1), errors
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kept_fraction", [0.0, 0.001, 0.7])
def test_damaged_video_exits_with_2_and_writes_nothing(video, naocup, tmp_path, kept_fraction):
    content = video.read_bytes()
    (damaged := tmp_path / "damaged.avi").write_bytes(content[: round(kept_fraction * len(content))])
    flags = [f"--config={video.with_suffix('.toml')}", f"--camera={damaged}"]
    status, _, errors = naocup("camera", "track", *flags, "--out=b.csv")
    assert (status, "is damaged" in errors, errors.count("\n")) == (2, True, 1), errors
    assert list(tmp_path.iterdir()) == [damaged]


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ([], "naocup camera setup"),
        (["--set=nao.camera={focal_length=900, resolution=[1280, 720]}"], "set up for 1280 × 720"),
        (["--set=nao.camera.focal_length=565", "--observer=127.0.0.1:2"], "Both an observer and a camera"),
        (["--set=nao.camera.color=grey"], "must be one of red"),
    ],
)
def test_unsuitable_settings_are_refused(virtual_nao, robot_flags, naocup, flags, expected_message):
    status, _, errors = naocup("doctor", *robot_flags, *flags)
    assert (status, expected_message in errors) == (2, True), errors
