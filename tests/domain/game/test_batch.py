import numpy as np

from application.settings.layers import resolve
from domain.game.batch import GameBatch
from domain.game.settings import OBSERVATION_PARTS

STEP_COUNT = 60
LAYERS = [
    {},
    {"rig_name": "easy", "rig": {"cup_rim_radius": 0.09, "cup_base_radius": 0.08}},
    {"rig": {"cup_rim_radius": 0.09, "cup_base_radius": 0.08}, "sim": {"read_time": [0.1, 0.2], "sensor_rate": 100}},
    {"model": {"range_bias": 0.03, "tracker_latency": 0.1}, "sim": {"tracker_latency": [0.08, 0.12]}},
]
SETTINGS = [resolve({"game": {"observation": list(OBSERVATION_PARTS)}}, layer) for layer in LAYERS] * 2


def create_games(settings):
    return GameBatch([one.rules for one in settings], [one.sim for one in settings], len(settings))


def play_alone(settings, seed, actions):
    games, indices = create_games([settings]), np.arange(1)
    first_observation = games.reset_games(indices, seed[None])[0]
    return [first_observation, *([values[0] for values in games.step_games(indices, one[None])] for one in actions)]


def test_batch_equals_batches_of_one_in_any_order_and_subset(rng):
    games, count = create_games(SETTINGS), len(SETTINGS)
    seeds = rng.integers(2**64, size=count, dtype=np.uint64)
    actions = rng.uniform(-1, 1, (count, STEP_COUNT, 3)).astype(np.float32)
    games.reset_games(np.arange(count), seeds + 1)
    for step_actions in actions.swapaxes(0, 1):  # an earlier episode must leave no state behind
        games.step_games(np.arange(count), -step_actions)

    actual, step_counts = [[] for _ in range(count)], np.zeros(count, np.int64)
    for indices in np.array_split(rng.permutation(count), 3):
        for index, observation in zip(indices, games.reset_games(indices, seeds[indices]), strict=True):
            actual[index].append(observation)
    while len(unfinished := np.flatnonzero(step_counts < STEP_COUNT)):
        indices = rng.permutation(unfinished)[: rng.integers(count + 1)]
        step = games.step_games(indices, actions[indices, step_counts[indices]])
        step_counts[indices] += 1
        for row, index in enumerate(indices):
            actual[index].append([values[row] for values in step])
    np.testing.assert_equal(actual, list(map(play_alone, SETTINGS, seeds, actions, strict=True)))
    assert {bool(episode[-1][-1]) for episode in actual} == {True, False}  # catches and misses


def test_first_observations_match_those_of_the_simulated_game(simulated, settings_with):
    # The two simulators place a link differently in its play at a reset, unless gravity decides it.
    assignments = f"game.observation={list(OBSERVATION_PARTS)}", "sim.joint_play_deg=[1, 0, 0, 0, 1]"
    settings, (game, _) = settings_with(*assignments), simulated(*assignments)
    actions = np.array([[-0.3, 0.1, 0.5], [0.3, -0.2, 0.5]], np.float32)
    expected = [[game.reset(seed), *(game.step(action).observation for action in actions)] for seed in range(30)]
    games, indices = GameBatch([settings.rules], [settings.sim], 300), np.arange(300)
    actual = [games.reset_games(indices, indices.astype(np.uint64))]
    actual += [games.step_games(indices, np.tile(action, (300, 1))).observations for action in actions]
    errors = np.abs(np.mean(actual, axis=1) - np.mean(expected, axis=0))
    assert np.argwhere(errors > np.std(actual, axis=1) + 0.003).tolist() == []
