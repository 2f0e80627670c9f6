"""Stable-Baselines3 on the game with a robot's budget: demonstrations in its replay, then 200 episodes.

python -m benchmarks.baseline_comparison.robot_budget DEMONSTRATIONS [--peers sb3-td3 sb3-sac] [--seeds 0] [--rig NAME]

The game is that of the preset `direct`. It scores the last policy on the 500 episodes that `evaluate` plays.
"""

import argparse
import itertools

import gymnasium
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.vec_env import DummyVecEnv

from application.demonstration_import import GAME_TASK
from application.evaluation import PROTOCOL_EPISODES
from application.settings.layers import resolve
from application.settings.presets import SINGLE_WORLD
from benchmarks.baseline_comparison.baselines import Baseline
from benchmarks.baseline_comparison.hyperparameters import ZOO_STEPS, get_hyperparameters
from benchmarks.baseline_comparison.tasks import load_episodes
from benchmarks.baseline_comparison.trial import use_one_core
from entrypoints import wiring
from entrypoints.jobs.evaluation import evaluate

EPISODES, PRETRAINING_UPDATES = 200, 2000


def measure_baseline(name: str, demos: str, rig: str, seed: int) -> str:
    game = {"rig_name": rig, "game": SINGLE_WORLD["game"], "reward": SINGLE_WORLD["reward"]}
    tasks = DummyVecEnv([lambda: gymnasium.make(GAME_TASK, settings=game)])
    settings = get_hyperparameters("single-world game", name.split("-")[1], zoo=False)
    baseline = Baseline(name, tasks, settings, seed, normalize=True)
    baseline.pretrain(load_episodes(resolve(game, {"training": {"demos": demos}})), PRETRAINING_UPDATES)
    baseline.model.learn(ZOO_STEPS, callback=StopTrainingOnMaxEpisodes(EPISODES))
    score = evaluate(None, game, policy=baseline.predict_actions, episodes=PROTOCOL_EPISODES)
    low, high = score.ci95
    rate = f"{100 * score.success_rate:.1f} % ({100 * low:.1f}-{100 * high:.1f})"
    return f"| {name} | {seed} | {rate} | {baseline.model.num_timesteps} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demos", help="a file of the game's demonstrations")
    parser.add_argument("--peers", nargs="+", default=["sb3-td3", "sb3-sac"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--rig", default="realistic")
    arguments = parser.parse_args()
    use_one_core()
    print("| Learner | Seed | Catches (95 % interval) | Training steps |\n|---|---|---|---|")
    with wiring.configure_logging(quiet=True):
        for name, seed in itertools.product(arguments.peers, arguments.seeds):
            print(measure_baseline(name, arguments.demos, arguments.rig, seed), flush=True)


if __name__ == "__main__":
    main()
