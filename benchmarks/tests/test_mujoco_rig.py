import json
from pathlib import Path

import numpy as np
import pytest

from adapters.sim.mechanism import TICK
from adapters.sim.teacher import SimTeacher
from application.calibration.probe import probe
from application.calibration.random_rigs import sample_random_rig
from application.game.simulated import SimulatedGame
from application.record import record_demonstrations
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.stop import Stop
from benchmarks.mujoco_rig import RIG_SEED_VARIABLE, MujocoWorld, open_hardware, resolve_true_rig
from domain.errors import InputError, RunError
from domain.game.geometry import Geometry
from domain.game.joints import ARM, PITCH, ROLL, WRIST
from domain.game.kinematics import from_local, to_local
from domain.game.scaling import ActionScaling
from entrypoints import wiring
from entrypoints.cli.main import main
from tests.support.calibration import SimulatedRig
from tests.support.experiments import NULL_PROGRESS

BACKEND = "--backend=benchmarks.mujoco_rig:open_hardware"
START_POSE = ActionScaling(Settings().game).start_pose
UNIT_MOVES = np.eye(len(ARM))
SHORT_REHEARSAL = (
    "rehearsal={probes=1, head_start=false, worlds=2, further_steps=10, tries=1}",
    "training={steps=20, random_steps=10, pretraining_updates=2, test_every=2, test_episodes=1}",
    "training={teacher_demos=0, planned_openings=0, film=false}",
    "game.max_steps=15",
)


def create_standing_world(pose=START_POSE, edits=(), **sim):
    world = MujocoWorld(resolve({"sim": {"start_swing": 0, **sim}}).sim, pose, 0, edits)
    world.hardware.body.stand()
    return world


def sample_ticks(world, duration, read_value):
    """Return `read_value(data)` at each tick of the next `duration` s."""
    clock, values = world.hardware.clock, []
    for _ in range(round(duration / TICK)):
        clock.wait_until(clock.now() + TICK)
        world.get_angles()  # advances the physics
        values.append(read_value(world.physics.data))
    return np.array(values)


def test_plugin_backend_rehearses_and_evaluates(tmp_path, capfd):
    run = tmp_path / "run"
    assert main(["train", BACKEND, f"--run={run}", "--episodes=2", *(f"--set={text}" for text in SHORT_REHEARSAL)]) == 0
    assert [recording.origin for recording in wiring.read_recordings(run / "experience.csv")] == ["virtual"] * 2
    assert wiring.load_policy(run)[1].model.string_length == pytest.approx(0.16, abs=0.006)
    capfd.readouterr()
    assert main(["evaluate", str(run), BACKEND, "--episodes=2", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["episodes"] == 2
    assert Path(run, "evaluation-virtual/ledger.jsonl").exists()


def test_environment_variable_selects_a_rig_that_the_settings_do_not_describe(monkeypatch):
    settings, expected = resolve({"sim": {"string_length": 0.3}}), resolve(sample_random_rig(3)).sim
    monkeypatch.delenv(RIG_SEED_VARIABLE, raising=False)
    assert resolve_true_rig(settings) == Settings().sim
    monkeypatch.setenv(RIG_SEED_VARIABLE, "3")
    assert resolve_true_rig(settings) == expected
    with open_hardware(settings, Stop()) as hardware:
        assert hardware.clock.get_physics().model.tendon_range[0, 1] == pytest.approx(expected.string_length)
    monkeypatch.setenv(RIG_SEED_VARIABLE, "three")
    with pytest.raises(InputError, match=RIG_SEED_VARIABLE):
        resolve_true_rig(settings)


def test_episode_is_determined_by_its_seed():
    settings = resolve({"game": {"max_steps": 10}})
    game = SimulatedGame(MujocoWorld(settings.sim, START_POSE, 0), settings.rules, Stop())
    first, other, repeated = (
        play_episode(game, create_random_actor(3, np.random.default_rng(seed)), seed).recording.ball_measurements
        for seed in (1, 2, 1)
    )
    assert np.array_equal(first.values, repeated.values)
    assert not np.array_equal(first.values[:10], other.values[:10])


@pytest.mark.parametrize("play_deg", [0, 1, 3])
def test_side_load_moves_the_encoder_across_twice_the_joint_play(play_deg):
    world = create_standing_world(joint_play_deg=[0, play_deg, 0, 0, 0], sway_frequency=0)
    hardware, readings = world.hardware, []
    for direction in (1, -1):
        world.physics.model.opt.gravity[1] = direction * 0.6  # m/s²; exceeds the friction within the play
        hardware.clock.wait_until(hardware.clock.now() + 2.0)
        readings.append(np.degrees(hardware.arm.read().values[-1, ROLL]))
    assert readings[0] - readings[1] == pytest.approx(2 * play_deg, abs=0.3)


@pytest.mark.parametrize(("motor_torque", "motor_speed"), [(0.8, 0.8), (1.2, 1.0)])
def test_saturated_torque_follows_the_motor_curve(motor_torque, motor_speed):
    world, joint = create_standing_world(motor_torque=motor_torque, motor_speed=motor_speed), ARM[ROLL]
    world.hardware.arm.follow(np.array([0.01]), START_POSE[None] - 1.3 * UNIT_MOVES[ROLL])
    speeds, torques = -sample_ticks(
        world, 0.18, lambda data: (data.joint(joint.name).qvel[0], data.actuator(joint.name).force[0])
    )[20:].T
    curve = motor_torque * joint.stall_torque * (1 - speeds / (motor_speed * joint.no_load_speed))
    np.testing.assert_allclose(torques[1:], np.minimum(curve, joint.max_torque)[:-1], atol=0.01)
    assert torques.min() < joint.max_torque / 3


@pytest.mark.parametrize("frequency", [2, 3, 6])
def test_arm_motion_excites_sway_at_the_set_frequency_and_damping(frequency):
    world = create_standing_world(sway_frequency=frequency, joint_play_deg=[0] * 5, ball_mass=0.001)
    world.hardware.arm.follow(np.array([0.15]), START_POSE[None] - np.radians(10) * UNIT_MOVES[PITCH])
    world.hardware.clock.wait_until(0.5)
    speeds = sample_ticks(world, 4.5 / frequency, lambda data: data.joint("ankle_pitch").qvel[0])
    crossings = np.flatnonzero((speeds[:-1] < 0) & (speeds[1:] >= 0))
    peaks = np.maximum.reduceat(speeds, crossings)[:-1]
    assert 1 / (np.diff(crossings).mean() * TICK) == pytest.approx(frequency, rel=0.04)
    assert -np.diff(np.log(peaks)).mean() / (2 * np.pi) == pytest.approx(0.05, abs=0.015)
    assert peaks[0] > 0.003


def test_free_swing_has_the_pendulum_period_and_gains_no_energy():
    world = create_standing_world(drag=0, joint_play_deg=[0] * 5, sway_frequency=0)
    world.physics.hang_ball(np.array([0.0, 0.03]), np.zeros(2))
    speeds = sample_ticks(world, 5.0, lambda data: data.joint("ball").qvel[1])
    crossings = np.flatnonzero((speeds[:-1] < 0) & (speeds[1:] >= 0))
    peaks = np.maximum.reduceat(speeds, crossings)[:-1]
    assert np.diff(crossings).mean() * TICK == pytest.approx(2 * np.pi * np.sqrt(0.19 / 9.81), rel=0.015)
    assert 0.9 < peaks[-1] / peaks[0] < 1.01


def test_jerk_makes_the_ball_rock():
    world = create_standing_world()
    world.hardware.arm.follow(np.array([0.15]), START_POSE[None] - np.radians(20) * UNIT_MOVES[ROLL])
    eyelet, ball, knot = sample_ticks(
        world, 1.0, lambda data: [data.site("eyelet").xpos + 0, data.body("ball").xpos + 0, data.site("knot").xpos + 0]
    ).swapaxes(0, 1)
    cosines = ((eyelet - ball) * (knot - eyelet)).sum(axis=1) / (0.03 * np.linalg.norm(knot - eyelet, axis=1))
    assert np.degrees(np.arccos(cosines.min())) > 10


@pytest.mark.parametrize("velcro", [True, False])
def test_ball_stays_in_an_inverted_cup_only_with_velcro(velcro):
    upright_pose = START_POSE + np.radians(90) * UNIT_MOVES[WRIST]
    world, geometry = create_standing_world(upright_pose, velcro=velcro), Geometry(Settings().sim)
    hardware, ball = world.hardware, world.physics.data.joint("ball")
    ball.qpos[:3] = from_local(geometry.compute_cup_poses(upright_pose[None])[0], np.array([0, 0, 0.15]))
    assert not world.is_caught()
    hardware.clock.wait_until(1.0)
    assert world.is_caught()
    hardware.arm.follow(np.array([1.0]), -upright_pose[None] * UNIT_MOVES[WRIST])
    hardware.clock.wait_until(3.0)
    cup_pose = geometry.compute_cup_poses(world.get_angles()[None])[0]
    assert world.is_caught() == geometry.is_inside_cup(to_local(cup_pose, world.get_ball_state()[:3])) == velcro


def test_scene_edit_adds_a_joint_without_shifting_the_encoders():
    def add_cup_hinge(spec):
        spec.body("cup").add_joint(name="cup_flex", stiffness=[2.0, 0, 0], damping=[0.01, 0, 0])

    edited, plain = create_standing_world(edits=[add_cup_hinge]), create_standing_world()
    assert edited.physics.model.njnt == plain.physics.model.njnt + 1
    for world in (edited, plain):
        world.hardware.clock.wait_until(0.5)
    np.testing.assert_allclose(edited.get_angles()[[PITCH, WRIST]], plain.get_angles()[[PITCH, WRIST]], atol=0.003)
    np.testing.assert_allclose(edited.get_ball_state()[:3], plain.get_ball_state()[:3], atol=0.01)


def test_divergence_raises_instead_of_counting_as_a_miss(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file in the working directory
    world = create_standing_world()
    world.physics.data.joint("ball").qvel[0] = np.nan
    world.hardware.clock.wait_until(0.1)
    with pytest.raises(RunError, match="diverged"):
        world.is_caught()


def test_simulated_teacher_demonstrates_on_a_random_rig():
    settings = resolve(sample_random_rig(1))
    scaling = ActionScaling(settings.game)
    world = MujocoWorld(settings.sim, scaling.start_pose, 0)
    teacher = SimTeacher(world, settings.sim, scaling, 0)
    recordings = list(record_demonstrations(world.hardware, teacher, settings.rules, 2, NULL_PROGRESS, Stop()))
    assert [(recording.success, recording.origin) for recording in recordings] == [(True, "virtual")] * 2


def test_calibration_recovers_string_length_and_tracker_latency():
    rig = SimulatedRig()
    settings = rig.settings
    hardware = MujocoWorld(settings.sim, START_POSE, 0).hardware
    model = rig.calibrate([probe(hardware, settings.rules, Stop(), seed)[0] for seed in range(2)]).model
    assert model.string_length == pytest.approx(0.185, abs=0.004)
    assert model.tracker_latency == pytest.approx(0.095, abs=0.01)
