"""Steps per CPU second of the vector environment and of the single one, with random actions and resets included.

python -m benchmarks.vector_speed [--rig NAME] [--seconds 1]
"""

import argparse
import statistics
import time
from contextlib import closing

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

GAME = "entrypoints.gym:NaoBallInCup-v0"
WORLD_COUNTS, ROUND_COUNT = (1, 16, 128, 1024), 3
WARM_UP_STEPS = 20  # loads the kernels, and sets the balls swinging


def measure_speed(games: VectorEnv, duration: float) -> float:
    """Return the steps per CPU second over `duration` s. A step that only resets its world is not counted."""
    rng, step_count = np.random.default_rng(0), 0
    is_done, start_time = np.zeros(games.num_envs, bool), time.process_time()
    while (elapsed := time.process_time() - start_time) < duration:
        step_count += games.num_envs - int(is_done.sum())
        is_done = np.logical_or(*games.step(rng.uniform(-1, 1, games.action_space.shape).astype(np.float32))[2:4])
    return step_count / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rig", default="realistic")
    parser.add_argument("--seconds", type=float, default=1.0, help="CPU time of each round")
    arguments = parser.parse_args()
    cases = [("single, PyBullet", 1, "sync"), *(("vector", count, "vector_entry_point") for count in WORLD_COUNTS)]
    print(f"| Environment | Worlds | Steps per CPU second: median (range) of {ROUND_COUNT} |\n|---|---|---|")
    for name, count, mode in cases:
        with closing(gymnasium.make_vec(GAME, count, mode, rig=arguments.rig)) as games:
            games.reset(seed=0)
            games.action_space.seed(0)
            for _ in range(WARM_UP_STEPS):
                games.step(games.action_space.sample())
            speeds = [measure_speed(games, arguments.seconds) for _ in range(ROUND_COUNT)]
        print(f"| {name} | {count} | {statistics.median(speeds):,.0f} ({min(speeds):,.0f}-{max(speeds):,.0f}) |")


if __name__ == "__main__":
    main()
