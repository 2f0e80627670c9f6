"""The detector on rendered frames, and the capture of a mocked camera."""

from unittest import mock

import attrs
import cv2
import numpy as np
import pytest

from adapters.camera.capture import open_capture
from adapters.camera.detection import SphereDetector
from adapters.camera.lens import Lens
from adapters.camera.rendering import Appearance, SceneRenderer
from application.settings.camera import CameraSettings
from domain.errors import EpisodeCutError, InputError
from domain.vision.virtual_scene import VirtualScene

SCENE = VirtualScene.from_rows(
    [
        *([-1, 0, 0], [0, -1, 0], [0, 0, 1], [1.0, 0, 0.35]),
        *([0.2, -0.15, 0.22], [0, 0, 0]),
        *([0.2, 0.0, 0.35], [0.2, -0.11, 0.4], [0.2, 0.0, 0.4], [0.03, 0.04, 0.05]),
    ]
)
NO_SECOND_BALL = Appearance(second_ball_position=(0.0, 0.0, -9.0))


def find_spheres(appearance, scene, color="red", time=0.0):
    """Return positions in the learner's frame. The prediction is 1 cm from the ball."""
    detector = SphereDetector(CameraSettings(color=color), Lens(appearance.lens, (640, 480)), 0.03)
    spheres = detector.find_spheres(
        SceneRenderer(appearance).render_scene(scene, time), scene.to_camera(scene.ball + 0.006)
    )
    return [sphere @ scene.camera_axes + scene.camera_origin for sphere in spheres]


@pytest.mark.parametrize(
    ("appearance_changes", "scene_changes", "arguments"),
    [
        pytest.param({}, {"ball_velocity": np.array([0.0, 1.5, 1.5])}, {}, id="blur"),
        pytest.param({"light_variation": 0.4}, {}, {"time": 5.2}, id="dim and tinted light"),
        pytest.param({}, {"ball": np.array([0.2, -0.22, 0.235])}, {}, id="overlapping the box"),
        pytest.param({"cup_opacity": 1.0}, {"ball": np.array([0.15, 0.01, 0.385])}, {}, id="behind the cup"),
        pytest.param({"ball_color": (70, 180, 50)}, {}, {"color": "green"}, id="green"),
    ],
)
def test_ball_is_located_and_the_box_of_its_color_is_not(appearance_changes, scene_changes, arguments):
    scene = attrs.evolve(SCENE, **scene_changes)
    (position,) = find_spheres(attrs.evolve(NO_SECOND_BALL, **appearance_changes), scene, **arguments)
    assert np.all(np.abs(position - scene.ball) < (0.03, 0.008, 0.008))


def test_ball_of_another_color_is_not_found():
    assert find_spheres(Appearance(), SCENE, "green") == []


@pytest.mark.parametrize(("frame_count", "expected_type"), [(0, InputError), (2, EpisodeCutError)])
def test_camera_that_stops_delivering_raises_and_is_released(monkeypatch, frame_count, expected_type):
    capture = mock.Mock(**{"grab.side_effect": [True] * frame_count + [False], "retrieve.return_value": (True, None)})
    monkeypatch.setattr(cv2, "VideoCapture", lambda _index: capture)
    with open_capture(CameraSettings(source="0")) as source:
        stamps = [source.read_frame().stamp for _ in range(frame_count)]
        with pytest.raises(expected_type, match="delivers no frames"):
            source.read_frame()
    assert stamps == sorted(stamps)
    capture.release.assert_called_once()
