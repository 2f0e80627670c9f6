"""The throw environment in the simulator."""

from types import SimpleNamespace

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from application.game.simulated import create_game
from application.monitoring.phases import add_phase_callbacks
from application.primitives.initialization import imitate_throws
from application.primitives.throwing import ThrowEnvironment
from application.rollout import play_episode
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import DivergedError, EpisodeCutError, OverheatedError, StoppedError
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.recording import Samples
from domain.game.safety import BodyStatus
from domain.game.scaling import ActionScaling
from domain.primitives.scoring import parse_throws
from domain.primitives.spaces import CupSpace, JointSpace
from domain.primitives.trajectory import limit_trajectory, predict_angles
from entrypoints import wiring
from entrypoints.jobs.recording import SHIPPED

POWER = resolve({"preset": "power"})
SCALING = ActionScaling(POWER.game)
REST_POSITION = compute_rest_positions(Geometry(POWER.rig), SCALING.start_pose[None])[0]
STATIONARY_PATH = JointSpace(POWER.rules).to_path(np.tile(SCALING.start_pose, (40, 1))).astype(np.float32)


@pytest.fixture(scope="module")
def throw():
    return imitate_throws(wiring.read_recordings(SHIPPED)[:1], POWER)[0]


@pytest.fixture
def reset_game(simulated):
    """Return a function that resets a throw environment, and returns it, its world and a log of sent trajectories."""

    def create_game_with_log(*assignments, seed=0):
        game, world = simulated("preset=power", *assignments)
        game.reset(seed)
        arm, sent = world.hardware.arm, []
        follow = arm.follow
        arm.follow = lambda times, angles: (
            sent.append((times, angles, world.truth.get_ball_state(), world.truth.get_angles())),
            follow(times, angles),
        )
        return game, world, sent

    return create_game_with_log


def compute_swing_amplitude(sent):
    *_, ball, angles = sent[-1]
    offset = ball[:2] - compute_rest_positions(Geometry(POWER.rig), angles[None])[0, :2]
    return np.linalg.norm([*offset, *ball[3:5] / 7.2])  # the pendulum's angular frequency, in rad/s


@given(st.integers(0, 10_000), st.floats(0.01, 10))
def test_limited_trajectory_respects_joint_range_and_speed(seed, deviation):
    path = np.random.default_rng(seed).normal(SCALING.start_pose, deviation, (30, 5))
    times, angles = limit_trajectory(path, SCALING.start_pose, SCALING, 0.15)
    assert np.all((angles >= SCALING.lowest) & (angles <= SCALING.highest))
    speeds = np.diff(angles, axis=0, prepend=SCALING.start_pose[None]) / np.diff(times, prepend=0)[:, None]
    assert np.all(np.abs(speeds) <= SCALING.largest_step / 0.15 + 1e-9)


def test_task_space_round_trips_joint_angles(throw):
    angles = JointSpace(POWER.rules).to_angles(throw.path.astype(float))
    space = CupSpace(POWER.rules)
    np.testing.assert_allclose(space.to_angles(space.to_path(angles)), angles, atol=1e-4)


def test_throw_is_sent_as_one_trajectory_and_tracked(reset_game, throw):
    game, _, sent = reset_game("throw.calm=false")
    game.step(throw.path)
    ((times, angles, *_),), recording = sent, game.finish_episode()
    (throw_record,) = parse_throws(recording.notes)
    joints = recording.joints.select_interval(throw_record.start_s, throw_record.end_s)
    expected = predict_angles(SCALING.start_pose, times, angles, joints.times - throw_record.start_s - 0.01)
    assert np.ptp(angles, axis=0).max() > 0.3
    np.testing.assert_allclose(joints.values, expected, atol=np.radians(3))


def test_nan_path_is_not_sent(reset_game):
    game, _, sent = reset_game("throw.calm=false")
    with pytest.raises(DivergedError):
        game.step(STATIONARY_PATH * np.nan)
    assert sent == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("rig_name", "max_amplitude"), [("standard", 0.01), ("realistic", 0.02)])
def test_swing_is_damped_before_each_throw(reset_game, throw, seed, rig_name, max_amplitude):
    game, _, sent = reset_game(f"rig_name={rig_name}", "sim.start_swing=0.05", seed=seed)
    for _ in range(2):
        assert not game.step(throw.path).terminated  # the unoptimized imitation misses
        assert compute_swing_amplitude(sent) < max_amplitude


def test_damping_compensates_for_unmodelled_delay(reset_game):
    game, _, sent = reset_game("rig_name=standard", "sim.command_delay=[0.2, 0.22]", seed=1)
    game.step(STATIONARY_PATH)
    assert compute_swing_amplitude(sent) < 0.01


@pytest.mark.parametrize("camera_rate", [10, 30])
def test_jammed_ball_is_ejected_before_throw(reset_game, camera_rate):
    game, world, sent = reset_game(f"sim.camera_rate={camera_rate}")
    world.control.jam_ball()
    game.step(STATIONARY_PATH)
    assert sent[-1][2][2] < REST_POSITION[2] + 0.02


def test_misses_are_retried_until_deadline_and_derive_exactly(simulated, throw):
    game, _ = simulated("preset=power")
    rollout = play_episode(game, lambda _: 0.3 * throw.path + 0.7 * STATIONARY_PATH[0], seed=0)
    throws = list(parse_throws(rollout.recording.notes))
    assert len(throws) == len(rollout.episode) > 2
    assert 20 < throws[-1].end_s < 25.6  # including the 0.5 s lead-in
    np.testing.assert_array_equal(game.derive_episode(rollout.recording).rewards, rollout.episode.rewards)


@pytest.mark.parametrize("camera_rate", [10, 30])
def test_win_requires_operator_confirmation(reset_game, camera_rate):
    for is_confirmed in (True, False):
        game, world, _ = reset_game("throw.calm=false", f"sim.camera_rate={camera_rate}")
        world.control.put_ball_in_cup()
        world.hardware.operator.confirm_win = lambda is_confirmed=is_confirmed: is_confirmed
        step = game.step(STATIONARY_PATH)
        assert step.terminated == (step.reward >= 0.5) == is_confirmed


def test_reward_increases_with_closeness_for_both_judges(reset_game, throw):
    for judge in ("observer", "operator"):
        games = (reset_game(f"throw.judge={judge}", "sim.start_swing=0")[0] for _ in range(2))
        far, near = (game.step(path).reward for game, path in zip(games, (STATIONARY_PATH, throw.path), strict=True))
        assert 0 < far <= near < 0.5
        assert far < near or judge == "operator"


def test_operator_rates_a_miss_through_the_phase_callbacks(simulated, settings_with):
    assignments = ("preset=power", "throw.judge=operator")
    _, world = simulated(*assignments)
    hardware = add_phase_callbacks(world.hardware, lambda _: None)
    game = ThrowEnvironment(hardware, settings_with(*assignments).rules, Stop())
    game.reset(0)
    assert 0 < game.step(STATIONARY_PATH).reward < 0.5


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (BodyStatus({"RShoulderPitch": 77.0}), OverheatedError),
        (BodyStatus({"RShoulderPitch": 40.0}, fallen=True), EpisodeCutError),
        (BodyStatus({"RShoulderPitch": 40.0}, touched=True), StoppedError),
    ],
)
def test_safety_violation_during_throw_halts_arm(reset_game, throw, status, error):
    game, world, sent = reset_game("throw.calm=false")
    body, clock = world.hardware.body, world.hardware.clock
    get_status, start_time = body.status, clock.now()
    body.status = lambda: status if clock.now() > start_time + 0.6 else get_status()
    with pytest.raises(error):
        game.step(throw.path)
    assert len(sent) == 1
    assert clock.now() < start_time + 0.9
    clock.wait_until(clock.now() + 0.3)
    halt_angles = world.truth.get_angles()
    clock.wait_until(clock.now() + 0.5)
    np.testing.assert_allclose(world.truth.get_angles(), halt_angles, atol=1e-3)


@pytest.mark.parametrize("assignment", ["throw.calm=true", "throw.calm=false", "throw.judge=operator"])
def test_unsent_trajectory_is_retried_and_not_scored(reset_game, throw, assignment):
    game, world, sent = reset_game(assignment, "throw.tries=1")
    arm, follow = world.hardware.arm, world.hardware.arm.follow

    def drop_one_move(times, angles):
        arm.follow = follow
        return SimpleNamespace(was_sent=lambda: False)

    arm.follow = drop_one_move
    step = game.step(throw.path)
    recording = game.finish_episode()
    (throw_record,) = parse_throws(recording.notes)
    assert throw_record.end_s - throw_record.start_s == pytest.approx(sent[-1][0][-1], abs=1e-4)
    assert np.ptp(sent[-1][1], axis=0).max() > 0.3
    assert game.derive_episode(recording).rewards == pytest.approx([step.reward])


def test_no_throw_is_sent_after_stall(reset_game):
    game, world, sent = reset_game("throw.calm=false")
    world.hardware.clock.wait_until(world.hardware.clock.now() + 6)
    with pytest.raises(EpisodeCutError, match="stalled"):
        game.step(STATIONARY_PATH)
    assert sent == []


def test_occluded_throw_cuts_episode(reset_game):
    game, world, _ = reset_game("throw.calm=false")
    world.hardware.tracker.read = lambda: Samples(np.empty(0), np.empty((0, 3)))
    with pytest.raises(EpisodeCutError, match="lost the ball"):
        game.step(STATIONARY_PATH)


def test_rewards_do_not_depend_on_ground_truth(simulated, throw):
    game, world = simulated("preset=power")
    expected_rewards = play_episode(game, throw, seed=4).episode.rewards
    game, world = simulated("preset=power")
    world.reset(4)
    hardware_game = create_game(attrs.evolve(world.hardware, origin="virtual"), None, POWER.rules, Stop())
    np.testing.assert_array_equal(play_episode(hardware_game, throw, seed=0).episode.rewards, expected_rewards)
