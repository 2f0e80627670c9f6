from unittest import mock

import numpy as np
import pytest

from application.rollout import play_episode
from application.training.time_limit import TimeLimit
from domain.game.recording import Samples

NO_SAMPLES = Samples(np.empty(0), np.empty((0, 3)))


def play_without_measurements(game, world, on_step=lambda: None):
    def select_action(_observation):
        world.hardware.tracker.read = mock.Mock(return_value=NO_SAMPLES)
        on_step()
        return np.zeros(3, np.float32)

    return play_episode(game, select_action, seed=0)


@pytest.mark.parametrize("max_steps", [6, 100])
def test_episode_without_ball_measurements_is_cut(simulated, max_steps):
    rollout = play_without_measurements(*simulated(f"game.max_steps={max_steps}"))
    assert rollout.recording.cut
    assert "lost the ball" in str(rollout.cut_by)


def test_ball_occluded_by_the_cup_is_a_catch(simulated):
    game, world = simulated()
    rollout = play_without_measurements(game, world, world.control.put_ball_in_cup)
    assert rollout.cut_by is None
    assert rollout.episode.terminated
    np.testing.assert_array_equal(game.derive_episode(rollout.recording).rewards, rollout.episode.rewards)


def test_episode_without_ball_measurements_is_cut_under_training_time_limit(simulated):
    game, world = simulated()
    assert play_without_measurements(TimeLimit(game, 8), world).recording.cut
