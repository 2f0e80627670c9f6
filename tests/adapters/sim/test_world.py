import attrs
import numpy as np
import pytest

from adapters.sim.teacher import HUMAN_CHANGE, HUMAN_RANGE
from application.rollout import create_random_actor, play_episode
from domain.game.geometry import Geometry
from domain.game.paths import interpolate_path
from domain.game.rig import Rig
from entrypoints.jobs.recording import load_demonstrations
from entrypoints.jobs.session import Session


def play_random_episode(game, seed):
    return play_episode(game, create_random_actor(3, np.random.default_rng(seed)), seed).episode


def test_episode_is_independent_of_episodes_before_reset(simulated):
    (fresh, _), (used, _) = simulated(), simulated()
    for seed in range(100, 120):
        play_random_episode(used, seed)
    for seed in range(3):
        np.testing.assert_equal(
            attrs.asdict(play_random_episode(used, seed)), attrs.asdict(play_random_episode(fresh, seed))
        )


def test_tracker_noise_and_dropout_match_settings(simulated):
    _, world = simulated("rig_name=standard", "sim.start_swing=0")
    hardware, parts = world.hardware, []
    hardware.body.stand()
    for second in range(1, 101):
        hardware.clock.wait_until(second)
        parts.append(hardware.tracker.read().values)
    positions = np.concatenate(parts)
    stale_count = (positions[1:] == positions[:-1]).all(axis=1).sum()
    assert (3000 - len(positions) + stale_count) / 3000 == pytest.approx(0.05, abs=0.012)
    assert positions.std(axis=0) == pytest.approx([0.02, 0.004, 0.004], rel=0.06)
    assert Geometry(Rig()).from_observer(positions.mean(axis=0)) == pytest.approx(
        world.truth.get_ball_state()[:3], abs=0.002
    )


def test_shoulder_heating_of_one_episode_dissipates_in_two_minutes(simulated):
    game, world = simulated("reward.steps_to_win=100")
    world.restore_conditions(dict.fromkeys(world.get_conditions(), 65.9))
    play_random_episode(game, 0)
    body, clock = world.hardware.body, world.hardware.clock
    assert body.status().temperatures["RShoulderPitch"] - 65.9 == pytest.approx(4.5, abs=0.7)
    body.rest()
    clock.wait_until(clock.now() + 120)
    assert body.status().temperatures["RShoulderPitch"] == pytest.approx(65.9, abs=0.7)


def test_teacher_catches_within_human_limits_on_hard_rig(settings_with):
    settings = settings_with("rig_name=hard", "training.teacher_demos=2", "seed=5")  # this seed needs few attempts
    recordings = load_demonstrations(settings, Session())
    assert len(recordings) == 2
    for recording in recordings:
        joints = recording.joints
        path = interpolate_path(joints.times, joints.values, np.arange(0, joints.times[-1], 0.01))
        tolerance = np.radians(0.3)
        assert recording.success
        assert (np.abs(path[15:] - path[:-15]) <= HUMAN_CHANGE + tolerance).all()
        assert ((HUMAN_RANGE[0] - tolerance <= path - path[0]) & (path - path[0] <= HUMAN_RANGE[1] + tolerance)).all()
