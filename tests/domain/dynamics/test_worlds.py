"""The batched model against PyBullet, and the link and camera of both against closed forms."""

from contextlib import closing

import attrs
import numpy as np
import pytest

from adapters.sim.world import SimWorld
from application.settings.layers import resolve
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.sensors import compute_command_start, measure_balls
from domain.dynamics.worlds import WorldBatch
from domain.game.geometry import Geometry
from domain.game.joints import WRIST
from domain.game.rig import CAMERA_POSITION

START, MOVE_TIME = np.radians([10.0, 0, 0, 10, 0]), 0.15
STANDARD = resolve({"rig_name": "standard"}).sim
READ_TIME = 0.005  # s
NO_JITTER = {"command_delay": (0.0, 0.0), "read_time": (READ_TIME, READ_TIME), "start_swing": 0.0}


def create_worlds(sim, count):
    worlds, indices = WorldBatch(create_world_parameters([sim]).repeat(count), START, MOVE_TIME), np.arange(count)
    worlds.reset_worlds(indices, indices.astype(np.uint64))
    return worlds, indices


@pytest.mark.parametrize(
    "effects",
    [
        {},
        {"rocking": 1.0, "motor_torque": 0.8, "sway_frequency": 3.0, "servo_lag": 0.01},
        {"joint_play_deg": (1.0, 0, 0, 0, 0)},  # of the other joints, the model draws the initial gaps at random
    ],
)
def test_model_and_pybullet_agree_on_a_swing_without_contact(effects):
    sim = attrs.evolve(STANDARD, **NO_JITTER, **effects)
    (worlds, indices), states = create_worlds(sim, 1), []
    with closing(SimWorld(sim, START, 0)) as world:
        hardware = world.hardware
        hardware.body.stand()
        hardware.clock.wait_until(1.0)
        hardware.operator.free_ball()  # at rest, after the link has fallen through its play
        for step, (pitch, roll) in enumerate([(0, -8), (-3, -8), (0, 0), (2, 6), (0, 0), (0, 0)]):
            send_time, target = 1 + 0.25 * step, START + np.radians([pitch, roll, 0, 0, 0])
            hardware.arm.follow(np.array([MOVE_TIME]), target[None])
            hardware.clock.wait_until(send_time + 0.25)
            worlds.send_commands(indices, np.array([send_time]), target[None])
            worlds.read_sensors(indices, np.array([send_time + 0.25 - READ_TIME]))
            states.append([world.get_ball_state(), worlds.get_ball_states(indices)[0]])
    expected, actual = np.swapaxes(states, 0, 1)
    assert np.ptp(expected[:, 1]) > 0.1
    assert actual[:, :3] == pytest.approx(expected[:, :3], abs=0.002)
    assert actual[:, 3:] == pytest.approx(expected[:, 3:], abs=0.04)


@pytest.mark.parametrize(
    ("send_time", "fraction", "expected"), [(0.001, 0, 0.02), (0.001, 0.99, 0.04), (1.03, 0, 1.04)]
)
def test_delayed_command_starts_on_the_next_cycle(send_time, fraction, expected):
    world = create_world_parameters([attrs.evolve(STANDARD, command_cycle=0.02)])[0]
    assert compute_command_start(world, send_time, float(fraction)) == pytest.approx(expected)


def test_each_world_starts_moves_on_a_cycle_with_its_own_phase():
    worlds, indices = create_worlds(attrs.evolve(STANDARD, **NO_JITTER, command_cycle=0.02, encoder_step_deg=1e-3), 50)
    start_times, progress = [], np.linspace(0, 1, 1000)
    for step, send_time in enumerate([0.5, 1.005, 1.51]):
        target = START + np.radians([0, 0, 0, 0, 10 * (step + 1)])
        worlds.send_commands(indices, np.full(50, send_time), np.tile(target, (50, 1)))
        joints = worlds.read_sensors(indices, np.full(50, send_time + 0.08)).joints
        fractions = np.degrees(joints.values[indices, joints.counts - 1, WRIST]) / 10 - step
        elapsed = MOVE_TIME * np.interp(fractions, progress**2 * (3 - 2 * progress), progress)
        start_times.append(send_time + 0.08 + READ_TIME - elapsed)
        assert np.quantile(start_times[-1] - send_time, [0, 0.5, 1]) == pytest.approx([0, 0.01, 0.02], abs=0.0025)
    cycle_counts = np.diff(start_times, axis=0) / 0.02
    assert cycle_counts == pytest.approx(np.rint(cycle_counts), abs=0.01)


def sample_batched_camera(sim):
    """Return the measurement rate in Hz, and the ball's mean speed in m/s."""
    (worlds, indices), counts, speeds = create_worlds(sim, 100), [], []
    for step in range(1, 42):
        counts.append(worlds.read_sensors(indices, np.full(100, 0.2 * step)).ball_measurements.counts)
        speeds.append(np.linalg.norm(worlds.get_ball_states(indices)[:, 3:], axis=1))
    return np.mean(counts[1:]) / 0.2, np.mean(speeds)


def sample_simulator_camera(sim):
    counts, speeds = [], []
    with closing(SimWorld(sim, START, 0)) as world:
        world.hardware.body.stand()
        for second in range(1, 401):
            world.hardware.clock.wait_until(second)
            counts.append(len(world.hardware.tracker.read()))
            speeds.append(np.linalg.norm(world.get_ball_state()[3:]))
    return np.mean(counts), np.mean(speeds)


@pytest.mark.parametrize("sample_camera", [sample_batched_camera, sample_simulator_camera])
@pytest.mark.parametrize(("camera_rate", "blur_loss"), [(10.0, 0.0), (15.0, 1.0)])
def test_measurement_rate_is_the_camera_rate_less_the_blur_loss(sample_camera, camera_rate, blur_loss):
    camera = {"camera_rate": camera_rate, "blur_loss": blur_loss, "tracker_dropout": 0.0}
    rate, speed = sample_camera(attrs.evolve(STANDARD, **camera, **NO_JITTER | {"start_swing": 0.05}, drag=0.0))
    assert speed > 0.1
    assert rate == pytest.approx(camera_rate * (1 - blur_loss * speed / 2.5), rel=0.01)


@pytest.mark.parametrize(("camera_width", "range_bias"), [(0, 0.03), (320, 0.0), (320, -0.06)])
def test_range_is_biased_and_quantized_along_the_line_of_sight(rng, camera_width, range_bias):
    sim = attrs.evolve(STANDARD, camera_width=camera_width, range_bias=range_bias, blur_loss=0.3)
    positions, speeds = rng.uniform([0.1, -0.3, 0.1], [0.5, 0.1, 0.7], (200, 3)), np.linspace(0, 10, 200)
    paths = np.array([positions, positions - np.outer(speeds, [0.006, 0.008, 0])])
    measured, probabilities = measure_balls(create_world_parameters([sim])[0], paths, np.zeros((200, 3)), 0.01)
    rays = Geometry(sim).to_observer(positions) - CAMERA_POSITION
    distances = ranges = np.linalg.norm(rays, axis=1, keepdims=True)
    if camera_width:
        pixel_metres = 2 * sim.ball_radius * 160 / np.tan(np.radians(60.9 / 2))  # image diameter × range
        ranges = pixel_metres / np.rint(pixel_metres / distances)
    assert measured == pytest.approx(CAMERA_POSITION + rays / distances * ranges * (1 + range_bias))
    assert probabilities == pytest.approx(np.minimum(0.3 * speeds / 2.5, 1))


def test_fitted_range_bias_cancels_the_true_one(rng):
    sim, positions = attrs.evolve(STANDARD, range_bias=0.05), rng.uniform(0, 0.5, (5, 3))
    measured, _ = measure_balls(create_world_parameters([sim])[0], np.array([positions] * 2), np.zeros((5, 3)), 0.01)
    assert Geometry(sim, range_bias=0.05).from_observer(measured) == pytest.approx(positions)
