import attrs
import mujoco
import numpy as np
import pytest

from adapters.sim.mechanism import TICK
from application.game.simulated import SimulatedGame
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.stop import Stop
from benchmarks.mujoco_rig import RIG_SEED_VARIABLE
from benchmarks.mujoco_rig.unmodelled import MOUNT_HINGES, UnmodelledWorld, open_hardware, sample_effects
from domain.game.joints import ARM, ROLL
from domain.game.kinematics import from_local
from domain.game.scaling import ActionScaling

START_POSE = ActionScaling(Settings().game).start_pose
LOSSLESS_CAMERA = {"camera_rate": 100, "tracker_dropout": 0, "blur_loss": 0}


def create_world(sim=None, **effects):
    sim_settings = resolve({"sim": {"start_swing": 0, **(sim or {})}}).sim
    return UnmodelledWorld(sim_settings, START_POSE, 0, attrs.evolve(sample_effects(0), **effects))


def read_frames(world):
    """Return the measurements of 1000 frames of `LOSSLESS_CAMERA`. The robot rests, so the ball does not move."""
    clock, positions = world.hardware.clock, []
    for _ in range(5):
        clock.wait_until(clock.now() + 2.0)
        positions.append(world.hardware.tracker.read().values)
    return np.concatenate(positions)


@pytest.mark.parametrize("frequency", [12, 20])
def test_cup_vibrates_at_the_mount_frequency(frequency):
    physics = create_world({"ball_mass": 0.001}, mount_frequency=frequency).physics
    hinge, speeds = physics.data.joint(MOUNT_HINGES[0]), []
    hinge.qvel[0] = 3.0
    for tick in range(round(2.5 / frequency / TICK)):
        physics.advance_ticks(tick, 1)
        speeds.append(hinge.qvel[0])
    half_periods = np.diff(np.flatnonzero(np.diff(np.sign(speeds)))) * TICK
    assert 1 / (2 * half_periods.mean()) == pytest.approx(frequency, rel=0.1)


def test_freeing_the_ball_shifts_the_mount_within_the_maximum_slip():
    world, rest_angles = create_world(mount_slip_deg=2), []
    for _ in range(50):
        world.hardware.operator.free_ball()
        rest_angles.append([world.physics.model.joint(name).qpos_spring[0] for name in MOUNT_HINGES])
    assert np.degrees([np.min(rest_angles), np.max(rest_angles)]) == pytest.approx([-1.9, 1.9], abs=0.1)


def test_gear_friction_opposes_the_motor_with_the_set_torque():
    world = create_world(gear_friction=np.full(len(ARM), 0.05), stall_rate=0)
    world.hardware.body.stand()
    world.hardware.arm.follow(np.array([0.5]), START_POSE[None] - 0.5 * np.eye(len(ARM))[ROLL])
    world.hardware.clock.wait_until(0.3)
    physics = world.hardware.clock.get_physics()
    data, dof = physics.data, physics.model.joint(ARM[ROLL].name).dofadr[0]
    is_gear_friction = (data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF)) & (data.efc_id == dof)
    assert data.efc_force[is_gear_friction] == pytest.approx([0.05 * ARM[ROLL].max_torque])


def test_true_joint_angles_differ_from_the_encoders_by_the_zero_errors():
    errors_deg = np.array([1.5, -1.0, 0.5, -1.5, 1.0])
    world = create_world(encoder_zero_deg=errors_deg)
    expected_pose = world.physics.geometry.compute_cup_poses(START_POSE[None] + np.radians(errors_deg))[0]
    np.testing.assert_allclose(world.get_angles(), START_POSE)
    np.testing.assert_allclose(world.physics.data.body("cup").xpos, expected_pose[:, 3], atol=1e-6)


@pytest.mark.parametrize(("ray_fraction", "expected_count"), [(0.85, 1000), (1.0, 600), (1.15, 600)])
def test_frames_are_lost_only_if_the_ball_is_inside_or_behind_the_cup(ray_fraction, expected_count):
    world, camera_position = create_world(LOSSLESS_CAMERA, occlusion_loss=0.4), np.array([0.94, 0, 0.414])
    cup_centre = from_local(world.physics.geometry.compute_cup_poses(START_POSE[None])[0], np.array([0, 0, 0.055]))
    world.physics.data.joint("ball").qpos[:3] = camera_position + ray_fraction * (cup_centre - camera_position)
    world.hardware.clock.reset_origin()  # replaces the ball's history
    assert len(read_frames(world)) == pytest.approx(expected_count, abs=50)


def test_tracker_reports_the_distractor_at_the_false_detection_rate():
    distractor_position = np.array([1.4, 0.3, 0.6])
    world = create_world(LOSSLESS_CAMERA, false_detection_rate=0.1, distractor_position=distractor_position)
    distances = np.linalg.norm(read_frames(world) - distractor_position, axis=1)
    assert np.mean(distances < 0.1) == pytest.approx(0.1, abs=0.03)


def test_commands_stall_at_the_set_rate_for_40_to_150_ms():
    hardware, times = create_world(stall_rate=0.1).hardware, []
    for _ in range(1000):
        hardware.arm.follow(np.array([0.15]), START_POSE[None])
        times.append(hardware.clock.now())
    stall_times = np.diff(np.unique(times))
    assert len(stall_times) == pytest.approx(100, abs=30)
    assert [stall_times.min(), stall_times.max()] == pytest.approx([0.04, 0.15], abs=0.01)


def test_episode_is_determined_by_its_seed():
    settings = resolve({"game": {"max_steps": 10}})
    game = SimulatedGame(create_world(stall_rate=0.3), settings.rules, Stop())
    first, other, repeated = (
        play_episode(game, create_random_actor(3, np.random.default_rng(seed)), seed).recording.ball_measurements
        for seed in (1, 2, 1)
    )
    assert np.array_equal(first.values, repeated.values)
    assert not np.array_equal(first.values[:10], other.values[:10])


def test_backend_samples_the_effects_from_the_rig_seed(monkeypatch):
    monkeypatch.setenv(RIG_SEED_VARIABLE, "3")
    with open_hardware(Settings(), Stop()) as hardware:
        friction_torque = hardware.clock.get_physics().model.joint(ARM[ROLL].name).frictionloss[0]
    assert friction_torque == pytest.approx(sample_effects(3).gear_friction[ROLL] * ARM[ROLL].max_torque)
