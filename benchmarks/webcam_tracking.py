"""Measure the webcam tracker's time per frame, and its error against the simulator's truth, on random scenes.

python -m benchmarks.webcam_tracking [--first-seed 300] [--scenes 12] [--frames 240] [--cup-opacity 0.15] [--set-up]

Each scene has its own lens, camera pose, ball colour, light, exposure, noise and distractors, and random arm motion.
Frames pass through JPEG, as a webcam's do. The seeds below 300 were used to develop the detector.
"""

import argparse
import colorsys
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import attrs
import cv2
import numpy as np
import tomli_w
from scipy.spatial.transform import Rotation

from adapters.camera.board import BoardDetector
from adapters.camera.capture import CheckedSource
from adapters.camera.images import Frame
from adapters.camera.rendered_source import RenderedSource
from adapters.camera.rendering import Appearance, SceneRenderer
from adapters.camera.tracker import CameraTracker
from adapters.nao.virtual.webcam import capture_scene
from application.camera.setup import BoardPlacement, set_up_camera
from application.settings.camera import BOARD_POSITION_CM, COLORS, SQUARE_MM, CameraSettings
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.game.geometry import Geometry
from domain.game.rig import OBSERVER_KEYS
from domain.game.scaling import ActionScaling
from domain.ports import World
from domain.vision.virtual_scene import VirtualScene
from entrypoints import wiring
from entrypoints.jobs.session import Session

FRAME_RATE = 30
_FRAMES_PER_STEP = 7
_FALSE_DETECTION_ANGLE = 0.04  # rad from the true direction; about one ball radius


def sample_scene(seed: int, cup_opacity: float) -> tuple[Settings, Appearance]:
    """Return settings that name the ball's colour only roughly, and the true appearance."""
    rng = np.random.default_rng(seed)
    color = list(COLORS)[seed // 2 % len(COLORS)] if seed % 2 else "red"
    hue, saturation, value = CameraSettings(color=color).hsv
    rgb = colorsys.hsv_to_rgb(
        (hue + rng.uniform(-0.015, 0.015)) % 1, saturation * rng.uniform(0.9, 1.1), value * rng.uniform(0.7, 1.0)
    )
    appearance = Appearance(
        lens=CameraSettings(
            focal_length=rng.uniform(480, 600),
            principal_point=tuple(rng.normal((320, 240), 6).tolist()),
            distortion=(rng.uniform(-0.15, 0.08), rng.uniform(-0.02, 0.04)),
        ),
        ball_color=tuple(round(255 * channel) for channel in rgb[::-1]),
        wall_brightness=rng.uniform(40, 190),
        exposure=rng.uniform(0.005, 0.02),
        noise=rng.uniform(2, 7),
        light_variation=rng.uniform(0.1, 0.35),
        cup_opacity=cup_opacity,
        box_position=tuple(rng.uniform((-0.2, -0.42, 0.1), (0.0, -0.28, 0.5)).tolist()),
        second_ball_position=tuple(rng.uniform((0.0, 0.15, 0.15), (0.1, 0.3, 0.55)).tolist()),
        seed=seed,
    )
    pose = {"observer_distance": rng.uniform(0.95, 1.15), "observer_offset": rng.uniform(-0.08, 0.08)}
    return resolve({"sim": pose, "seed": seed, "nao": {"camera": {"color": color}}}), appearance


def simulate_scenes(settings: Settings, world: World, frame_count: int) -> Iterator[VirtualScene]:
    hardware, geometry, scaling = world.hardware, Geometry(settings.sim), ActionScaling(settings.game)
    rng = np.random.default_rng(settings.seed)
    hardware.body.stand()
    for index in range(frame_count):
        if index % (FRAME_RATE * 4) == 0:  # the ball may have been caught
            hardware.operator.free_ball()
        if index % _FRAMES_PER_STEP == 0:
            action = rng.uniform(-1, 1, len(settings.game.joints)).astype(np.float32)
            target = scaling.compute_target(action, world.truth.get_angles())
            hardware.arm.follow(np.array([settings.game.move_time]), target[None])
        hardware.clock.wait_until(hardware.clock.now() + 1 / FRAME_RATE)
        yield capture_scene(geometry, world.truth)


def build_exact_config(scene: VirtualScene, appearance: Appearance, color: str) -> dict:
    """Return the settings that an exact `camera setup` would write."""
    angles = Rotation.from_matrix(np.diag([-1, -1, 1]) @ scene.camera_axes.T).as_euler("ZYX", degrees=True)
    keys = [key for keys in OBSERVER_KEYS.values() for key in keys]
    return {
        "rig": dict(zip(keys, [*scene.camera_origin.tolist(), *angles.tolist()], strict=True)),
        "nao": {"camera": unstructure_settings(attrs.evolve(appearance.lens, color=color))},
    }


def measure_config(settings: Settings, world: World, scene: VirtualScene, appearance: Appearance) -> dict:
    """Return the settings that `camera setup` measures from rendered views of the board."""
    tables, camera = [], settings.nao.camera
    source = CheckedSource(RenderedSource(lambda: scene, world.hardware.clock, appearance, shows_board=True), camera)
    output = SimpleNamespace(
        path=None, check_writable=lambda: None, write_config=lambda table, *_: tables.append(table)
    )
    placement = BoardPlacement(BOARD_POSITION_CM, SQUARE_MM)
    set_up_camera(
        BoardDetector(source), placement, camera, settings.rig, settings.game, output, Session().progress, Stop()
    )
    return tables[0]


def write_video(path: Path, frame_count: int) -> Path:
    """Write a video of the default scene, and return a settings file that names it as the camera."""
    settings, appearance = resolve(), Appearance()
    renderer, writer = (
        SceneRenderer(appearance),
        cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FRAME_RATE, appearance.lens.resolution),
    )
    with wiring.open_simulated_world(settings, 0) as world:
        for index, scene in enumerate(simulate_scenes(settings, world, frame_count)):
            writer.write(renderer.render_scene(scene, index / FRAME_RATE))
    writer.release()
    config = build_exact_config(scene, appearance, "red")
    config["nao"]["camera"]["source"] = str(path.resolve())
    path.with_suffix(".toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    return path.with_suffix(".toml")


def measure_scene(seed: int, frame_count: int, cup_opacity: float, sets_up: bool) -> np.ndarray:
    """Return one row per frame: CPU seconds, speed in m/s, angular error in rad and error x, y, z in m, or NaN."""
    settings, appearance = sample_scene(seed, cup_opacity)
    with wiring.open_simulated_world(settings, seed) as world:
        scenes = list(simulate_scenes(settings, world, frame_count))
        config = build_exact_config(scenes[0], appearance, settings.nao.camera.color)
        if sets_up:
            config = measure_config(settings, world, scenes[0], appearance)
    renderer, measured, rows, frames = SceneRenderer(appearance), resolve(config), [], []
    geometry, tracker = Geometry(measured.rig), None
    for index, scene in enumerate(scenes):
        encoded = cv2.imencode(".jpg", renderer.render_scene(scene, index / FRAME_RATE), (cv2.IMWRITE_JPEG_QUALITY, 85))
        frames.append(Frame(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR), index / FRAME_RATE))
        if not tracker:
            source = CheckedSource(SimpleNamespace(read_frame=frames.pop, poll_interval=0.0), measured.nao.camera)
            tracker = CameraTracker(source, measured.nao.camera, measured.rules)
        start_time = time.process_time()
        position = tracker.track_frame().position
        seconds = time.process_time() - start_time
        estimate = np.full(3, np.nan) if position is None else geometry.from_observer(position)
        rays = [ray / np.linalg.norm(ray) for ray in scene.to_camera(np.array([estimate, scene.ball]))]
        rows.append(
            [seconds, np.linalg.norm(scene.ball_velocity), np.linalg.norm(rays[0] - rays[1]), *estimate - scene.ball]
        )
    return np.array(rows)


def print_row(label: str, rows: np.ndarray) -> None:
    is_correct, is_false = rows[:, 2] <= _FALSE_DETECTION_ANGLE, rows[:, 2] > _FALSE_DETECTION_ANGLE
    errors = 1e3 * rows[is_correct, 3:]
    cells = (
        f"{len(rows):,}",
        f"{100 * is_correct.mean():.1f} %",
        str(is_false.sum()),
        ", ".join(f"{value:.1f}" for value in np.sqrt(np.square(errors).mean(axis=0))),
        ", ".join(f"{value:.1f}" for value in 1e3 * np.percentile(rows[:, 0], (50, 99, 100))),
    )
    print("|", " | ".join((label, *cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=300)
    parser.add_argument("--scenes", type=int, default=12)
    parser.add_argument("--frames", type=int, default=240)
    parser.add_argument("--cup-opacity", type=float, default=Appearance().cup_opacity)
    parser.add_argument("--set-up", action="store_true", help="use `camera setup` in place of the true pose and lens")
    arguments = parser.parse_args()
    print(
        "| Scene | Frames | Found | False | RMS error x, y, z, mm | CPU ms: median, 99 %, worst |\n" + "|---" * 6 + "|"
    )
    results = []
    with wiring.configure_logging(quiet=True):
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.scenes):
            results.append(measure_scene(seed, arguments.frames, arguments.cup_opacity, arguments.set_up))
            print_row(str(seed), results[-1])
    print_row("All", rows := np.concatenate(results))
    print_row("Faster than 1.5 m/s", rows[rows[:, 1] > 1.5])


if __name__ == "__main__":
    main()
