import math

import numpy as np

from application.settings.layers import resolve
from domain.game.initial_actions import plan_initial_actions

SETTINGS = resolve({"rig_name": "standard"})
RULES = SETTINGS.rules
MAX_MISS_DISTANCE = 0.14  # m; about 1 % of random plans come closer, and their median is 0.27 m


def measure_miss_distance(game, actions):
    """Return the minimum miss distance of `actions` on the simulator, in m, by inverting the step penalty."""
    game.reset(0)
    rewards = []
    for action in actions:
        if (step := game.step(action)).terminated:
            return 0.0
        rewards.append(step.reward)
    return -RULES.reward.miss_scale * math.log1p(max(rewards) / RULES.reward.miss_cost)


def test_planned_actions_reach_miss_distance_that_random_actions_do_not(simulated, rng):
    game, _ = simulated("rig_name=standard")
    random_plans = np.random.default_rng(1).uniform(-1, 1, (20, 6, 3)).astype(np.float32)
    best_plan, *_ = plan_initial_actions(RULES, [SETTINGS.sim], [6, 6], rng)
    assert measure_miss_distance(game, best_plan.actions) < MAX_MISS_DISTANCE
    assert min(measure_miss_distance(game, plan) for plan in random_plans) > MAX_MISS_DISTANCE
