"""Derives each episode's random stream from the run's seed and the episode's index, so none needs to be stored."""

import numpy as np

_TRAINING_SEED_RANGE = (2**32, 2**63)  # above every seed that `evaluate` accepts


def create_episode_rng(run_seed: int, episode_index: int, stream: int = 0) -> np.random.Generator:
    return np.random.default_rng([run_seed, episode_index, stream])


def draw_episode_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(*_TRAINING_SEED_RANGE))
