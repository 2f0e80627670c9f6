import math

import attrs
import numpy as np
import pytest

from domain.episode import Episode, EpisodeBatch
from domain.errors import DivergedError, InputError
from domain.learning.replay import ReplayBuffer
from domain.learning.settings import ReplaySettings


def create_episode(number, length):
    """Each observation is (the episode's number, the step)."""
    observations = np.array([[number, step] for step in range(length + 1)], np.float32)
    return Episode(observations, np.zeros((length, 1), np.float32), np.ones(length, np.float32), False, False)


def create_buffer(**settings):
    return ReplayBuffer(ReplaySettings(**{"example_share": 0, **settings}), 2, 1, discount=0.5, horizons=[1, 2])


def test_wraparound_keeps_demonstrations_and_episode_boundaries(rng):
    buffer = create_buffer(capacity=7)
    buffer.add_demonstration(create_episode(0, 2))
    for number in range(1, 6):
        buffer.add_episode(create_episode(number, 3))
    sample = buffer.sample_batches(1, 70, rng)
    numbers, steps = sample.observations[:, 0, :, 0], sample.observations[:, 0, :, 1]
    assert set(numbers[0]) == {0, 4, 5}
    assert (numbers == numbers[0]).all()
    assert (steps[1] == steps[0] + 1).all()
    assert (steps[2] == np.minimum(steps[0] + 2, np.where(numbers[0] == 0, 2, 3))).all()
    assert (sample.demonstrated[0] == (numbers[0] == 0)).all()


def test_probabilities_and_importance_weights_at_odd_capacity(rng):
    buffer = create_buffer(capacity=3, priority_exponent=1, importance_exponent=1, base_priority=1e-12)
    buffer.add_episode(create_episode(0, 3))
    buffer.update_priorities(np.arange(3), np.array([10.0, 5.0, 2.0]))
    sample = buffer.sample_batches(1, 17, rng)
    assert np.bincount(sample.slots[0]).tolist() == [10, 5, 2]
    assert sample.weights[0, [0, 10, 15]] == pytest.approx([0.2, 0.4, 1])


def test_demonstration_bonus_and_initial_max_priority():
    buffer = create_buffer(priority_exponent=0.5, base_priority=1, demonstration_priority=5)
    buffer.add_demonstration(create_episode(0, 1))
    buffer.add_episode(create_episode(1, 1))
    buffer.update_priorities(np.arange(2), np.array([3.0, 3.0]))
    buffer.add_episode(create_episode(2, 1))
    assert buffer.get_state()["priorities"].tolist() == [3, 2, 3]


@pytest.mark.parametrize("loss", [np.nan, np.inf])
def test_non_finite_loss_raises_diverged_error(loss):
    buffer = create_buffer()
    buffer.add_episode(create_episode(0, 2))
    buffer.update_priorities(np.arange(2), np.array([0.0, -1.0]))
    before = buffer.get_state()["priorities"]
    with pytest.raises(DivergedError):
        buffer.update_priorities(np.arange(2), np.array([1.0, loss]))
    assert (before > 0).all()
    assert (buffer.get_state()["priorities"] == before).all()


def test_demonstrations_at_capacity_are_rejected():
    with pytest.raises(InputError, match=r"replay\.capacity"):
        create_buffer(capacity=3).add_demonstration(create_episode(0, 3))


def test_examples_are_demonstrations_and_the_ends_of_catches(rng):
    buffer = create_buffer(example_share=1, catch_steps=2)
    buffer.add_demonstration(create_episode(0, 1))
    buffer.add_episode(create_episode(1, 5))
    buffer.add_episode(attrs.evolve(create_episode(2, 5), terminated=True, success=True))
    assert set(map(tuple, buffer.sample_batches(1, 30, rng).observations[0, 0])) == {(0, 0), (2, 3), (2, 4)}


def test_deleting_agent_transitions_keeps_demonstrations(rng):
    buffer = create_buffer(example_share=0.5)
    buffer.add_demonstration(create_episode(0, 2))
    buffer.add_episode(attrs.evolve(create_episode(1, 5), terminated=True, success=True))
    buffer.delete_agent_transitions()
    assert len(buffer) == 2
    assert buffer.sample_batches(1, 30, rng).demonstrated.all()


def concatenate_episodes(episodes):
    batches = [attrs.astuple(EpisodeBatch.from_episode(episode), recurse=False) for episode in episodes]
    return EpisodeBatch(*map(np.concatenate, zip(*batches, strict=True)))


def draw_sample(buffer):
    return attrs.asdict(buffer.sample_batches(1, 200, np.random.default_rng(0)))


@pytest.mark.parametrize("capacity", [100, 12, 6])  # no wraparound, between batches, and within one batch
@pytest.mark.parametrize("batch_count", [1, 3])
def test_batches_equal_single_episodes_and_are_restored_from_outside_the_state(capacity, batch_count):
    catch = {"terminated": True, "success": True}
    groups = [
        [create_episode(number, 4), attrs.evolve(create_episode(-number, 3), **catch)]
        for number in range(2, 2 + batch_count)
    ]
    single, batched, restored = (create_buffer(capacity=capacity, example_share=0.5, catch_steps=2) for _ in range(3))
    for buffer in (single, batched):
        buffer.add_demonstration(create_episode(0, 2))
        buffer.add_episode(create_episode(1, 2))
    for episodes in groups:
        batched.add_batch(concatenate_episodes(episodes))
        for episode in episodes:
            single.add_episode(episode)
    for buffer in (single, batched):
        buffer.update_priorities(np.arange(len(buffer)), np.arange(len(buffer), dtype=float))
    np.testing.assert_equal(draw_sample(batched), draw_sample(single))

    state, step_count = batched.get_state(), batched.count_batch_steps()
    assert len(state["actions"]) == len(batched) - step_count == max(min(capacity - 7 * batch_count, 4), 2)
    restored.load_state(state)
    restored.restore_batches([concatenate_episodes(episodes) for episodes in groups[-math.ceil(step_count / 7) :]])
    np.testing.assert_equal(draw_sample(restored), draw_sample(single))
