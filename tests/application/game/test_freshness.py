"""Freshness of ball measurements, and the handling of unsent moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from application.rollout import play_episode
from domain.errors import EpisodeCutError
from domain.game.ball_detection import drop_stale_samples
from domain.game.recording import Samples
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings
from domain.primitives.scoring import parse_throws

POSITIONS = np.array([[1.0, 0, 0], [1.0, 0, 0], [1.0, 0, 0], [2.0, 0, 0]])


@pytest.mark.parametrize(
    ("stamps", "expected_times"),
    [(None, [0, 3]), ([0.0, 0.1, 0.1, 0.1], [0, 1]), ([np.nan, np.nan, 0.1, np.nan], [0, 2, 3])],
)
def test_stamp_decides_freshness_and_position_only_without_one(stamps, expected_times):
    samples = Samples(np.arange(4.0), POSITIONS, None if stamps is None else np.array(stamps))
    assert drop_stale_samples(samples).times.tolist() == expected_times
    assert drop_stale_samples(drop_stale_samples(samples)).times.tolist() == expected_times


@pytest.mark.parametrize("has_stamps", [True, False])
def test_identical_positions_cut_the_episode_only_without_stamps(simulated, has_stamps):
    game, world = simulated("game.max_steps=8")
    read, positions = world.hardware.tracker.read, []

    def read_identical_positions():
        samples = read()
        positions.extend(samples.values)
        values = np.tile(positions[0], (len(samples), 1))
        return Samples(samples.times, values, samples.times if has_stamps else None)

    def select_action(_observation):
        world.hardware.tracker.read = read_identical_positions
        return np.zeros(3, np.float32)

    assert play_episode(game, select_action, seed=0).recording.cut != has_stamps


def test_withdrawn_step_is_learned_as_no_motion(simulated):
    game, world = simulated()
    game.reset(0)
    world.hardware.arm.follow = lambda *_: SimpleNamespace(was_sent=lambda: False)
    step = game.step(np.full(3, -0.9, np.float32))
    recording = game.finish_episode()
    command, angles = recording.step_records[1].command, recording.step_records[0].joints.values[-1]
    assert not command.sent
    np.testing.assert_allclose(command.target, angles, atol=np.radians(0.1))
    np.testing.assert_allclose(step.action, ActionScaling(GameSettings()).compute_action(angles, angles), atol=0.01)
    np.testing.assert_array_equal(game.derive_episode(recording).actions, [step.action])


def test_repeatedly_withdrawn_throw_cuts_episode_and_is_not_scored(simulated):
    game, world = simulated("preset=power", "throw.calm=false")
    game.reset(0)
    world.hardware.arm.follow = lambda *_: SimpleNamespace(was_sent=lambda: False)
    with pytest.raises(EpisodeCutError, match="did not execute"):
        game.step(np.zeros((10, 3), np.float32))
    assert list(parse_throws(game.finish_episode().notes)) == []
