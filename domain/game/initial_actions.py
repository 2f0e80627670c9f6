"""Plans open-loop swings in the batched model, as the starting point of exploration.

A learner improves the swing that it starts from, and rarely finds another. Most swings never become reliable, so many
cross-entropy searches start, and later ones restart around the best results (iterated local search).
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats, Floats32
from domain.cross_entropy import CrossEntropySearch
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import WorldBatch
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.game.timing import compute_due_time, compute_read_time

MapFunction = Callable[..., Iterable[Any]]  # like the built-in `map`

_CANDIDATE_COUNT = 128
_FIRST_SEARCH = CrossEntropySearch(
    iteration_count=17, candidate_count=_CANDIDATE_COUNT, elite_count=14, initial_std=0.8, min_std=0.07
)
# Each later stage: its search, and its numbers of searches and of parent plans as fractions of the first stage's.
_RESTARTS = (
    (attrs.evolve(_FIRST_SEARCH, iteration_count=14, initial_std=0.35), 1 / 2, 1 / 4),
    (attrs.evolve(_FIRST_SEARCH, iteration_count=12, initial_std=0.2), 1 / 3, 1 / 8),
)
_CATCH_BONUS = 0.05  # m of miss distance
_TEST_NOISE, _TEST_BATCH_COUNT = 0.05, 2  # standard deviation of the actions when a plan is scored, and its batches
_FIRST_COMMAND_TIME = 0.1  # s


@attrs.frozen(eq=False)
class Plan:
    actions: Floats32  # (steps, actions)
    catch_rate: float  # in the model, under `_TEST_NOISE`
    cost: float  # m: the mean miss distance less the catch bonus
    step_count: int  # simulated by its search


def plan_initial_actions(
    rules: Rules,
    worlds: Sequence[SimSettings],
    lengths: Sequence[int],
    rng: np.random.Generator,
    map_function: MapFunction = map,
) -> list[Plan]:
    """Return the plans of all searches, best first. The first stage has one search for each of `lengths`."""
    planner = _Planner(rules, worlds)
    means = [np.zeros((length, len(rules.game.joints))) for length in lengths]
    plans = list(map_function(planner.search_plan, [_FIRST_SEARCH] * len(means), means, rng.spawn(len(means))))
    for search, search_fraction, parent_fraction in _RESTARTS:
        parents = sorted(plans, key=lambda plan: plan.cost)[: math.ceil(parent_fraction * len(lengths))]
        means = [
            plan.actions for plan in itertools.islice(itertools.cycle(parents), int(search_fraction * len(lengths)))
        ]
        plans += map_function(planner.search_plan, [search] * len(means), means, rng.spawn(len(means)))
    return sorted(plans, key=lambda plan: plan.cost)


class _Planner:
    """Each search has its own worlds and random stream, so that searches can run in parallel."""

    def __init__(self, rules: Rules, worlds: Sequence[SimSettings]) -> None:
        self._rules, self._scaling = rules, ActionScaling(rules.game)
        self._parameters = np.resize(create_world_parameters(worlds), _CANDIDATE_COUNT)

    def search_plan(self, search: CrossEntropySearch, initial_mean: Floats, rng: np.random.Generator) -> Plan:
        worlds = WorldBatch(self._parameters, self._scaling.start_pose, self._rules.game.move_time)
        mean = search.minimize_cost(lambda plans: self._play_plans(worlds, plans, rng)[0], initial_mean, rng).mean
        batches = rng.normal(mean, _TEST_NOISE, (_TEST_BATCH_COUNT, _CANDIDATE_COUNT, *mean.shape)).clip(-1, 1)
        cost, catch_rate = np.mean([self._play_plans(worlds, plans, rng) for plans in batches], axis=(0, 2)).tolist()
        step_count = (search.iteration_count + _TEST_BATCH_COUNT) * _CANDIDATE_COUNT * len(mean)
        return Plan(mean.astype(np.float32), catch_rate, cost, step_count)

    def _play_plans(self, worlds: WorldBatch, plans: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the cost (N,) in m of `plans` (N, steps, actions), and 1 for each that catches."""
        indices, misses = np.arange(len(plans)), np.full(len(plans), np.inf)
        worlds.reset_worlds(indices, rng.integers(2**64, size=len(plans), dtype=np.uint64))
        joints = worlds.read_sensors(indices, np.zeros(len(plans))).joints
        times = np.maximum(joints.times.max(axis=1), _FIRST_COMMAND_TIME)
        for actions in plans.swapaxes(0, 1).astype(np.float32):
            targets = self._scaling.compute_target(actions, joints.values[indices, joints.counts - 1])
            worlds.send_commands(indices, times, targets)
            joints = worlds.read_sensors(indices, compute_read_time(times, self._rules)).joints
            times = compute_due_time(times, joints, self._rules)
            misses = np.minimum(misses, worlds.get_miss_distances(indices))
        caught = worlds.get_catches(indices).astype(float)
        return misses - _CATCH_BONUS * caught, caught
