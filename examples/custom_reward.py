"""A reward of your own: the built-in one, less a penalty on the arm's motion. A callback reports the result.

    naocup train --plugin custom_reward.py --run run
    naocup evaluate run --plugin custom_reward.py

`python custom_reward.py [KEY=VALUE ...]` does the same from Python. The arguments are settings, as for --set.
"""

import sys
import tomllib

import numpy as np

from application.settings.layers import resolve
from entrypoints import wiring
from entrypoints.jobs.evaluation import evaluate
from entrypoints.jobs.training import train

MOTION_COST = 0.05  # per rad²


def compute_rewards(scene, step):
    """Return the rewards (N,) of N games. On the robot, N is 1."""
    motion = np.square(scene.angles - scene.previous_angles).sum(axis=1)
    return step.rewards - MOTION_COST * motion


def on_finish(run_directory, result):
    print(f"{run_directory} was trained for {result.steps} steps.")


if __name__ == "__main__":
    plugin = wiring.load_plugin(__file__)
    changes = tomllib.loads("\n".join(sys.argv[1:]))
    run = train(resolve(plugin, changes)).run
    score = evaluate(run, plugin, episodes=20)
    print(f"Caught {score.success_rate:.0%}, with a mean return of {score.mean_return:.2f}.")
