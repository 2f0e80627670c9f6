"""Updates a second, against Stable-Baselines3's TD3 at the same sizes: one thread, float32, alternating rounds.

python -m benchmarks.update_speed
"""

import statistics
import time
from collections.abc import Callable

import attrs
import gymnasium
import numpy as np
import torch
from stable_baselines3 import TD3
from stable_baselines3.common.logger import Logger

from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.episode import Episode
from domain.learning.learner import Learner

ROUNDS, UPDATES, EPISODES, STEPS = 7, 400, 100, 100
CASES = {
    "default": resolve(),
    "default at the original's sizes": resolve(
        {
            "learner": {"hidden": [128, 128], "batch_size": 128},
            "game": {"observation": resolve({"preset": "original"}).game.observation},
        }
    ),
    "original": resolve({"preset": "original"}),
}


def create_episodes(settings: Settings) -> list[Episode]:
    rng = np.random.default_rng(0)
    shapes = ((STEPS + 1, settings.game.observation_size), (STEPS, len(settings.game.joints)), (STEPS,))
    return [
        Episode(*(rng.uniform(-1, 1, shape).astype(np.float32) for shape in shapes), False, False)
        for _ in range(EPISODES)
    ]


def create_our_runner(settings: Settings) -> Callable[[], None]:
    sizes = (settings.game.observation_size, len(settings.game.joints))
    learner = Learner(attrs.evolve(settings.learner, device="cpu"), settings.replay, *sizes, seed=0)
    for episode in create_episodes(settings):
        learner.add_episode(episode)

    def run_updates() -> None:
        target_count = learner.updates + UPDATES
        while learner.updates < target_count:
            learner.update()

    return run_updates


def create_peer_runner(settings: Settings) -> Callable[[], None]:
    """Return a function that updates plain TD3 with the same sizes and policy delay."""
    task, learner = gymnasium.Env(), settings.learner
    task.observation_space = gymnasium.spaces.Box(-1, 1, (settings.game.observation_size,))
    task.action_space = gymnasium.spaces.Box(-1, 1, (len(settings.game.joints),))
    network = {"net_arch": list(learner.hidden), "n_critics": learner.critics}
    model = TD3("MlpPolicy", task, policy_delay=learner.actor_every, policy_kwargs=network, device="cpu", seed=0)
    model.set_logger(Logger(None, []))
    for episode in create_episodes(settings):
        for step in zip(episode.observations, episode.observations[1:], episode.actions, episode.rewards, strict=False):
            model.replay_buffer.add(*step, np.zeros(1), [{}])
    return lambda: model.train(UPDATES, learner.batch_size)


def measure_update_rate(run: Callable[[], None]) -> float:
    started = time.perf_counter()
    run()
    return UPDATES / (time.perf_counter() - started)


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Settings | Hidden | Batch | naocup | Stable-Baselines3 | Ratio |\n|---|---|---|---|---|---|")
    for name, settings in CASES.items():
        runs = (create_our_runner(settings), create_peer_runner(settings))
        rounds = [[measure_update_rate(run) for run in runs] for _ in range(1 + ROUNDS)][1:]  # the first warms up
        our_rate, peer_rate = map(statistics.median, zip(*rounds, strict=True))
        sizes = f"{' × '.join(map(str, settings.learner.hidden))} | {settings.learner.batch_size}"
        print(f"| {name} | {sizes} | {our_rate:.0f} | {peer_rate:.0f} | {our_rate / peer_rate:.2f} |", flush=True)


if __name__ == "__main__":
    main()
