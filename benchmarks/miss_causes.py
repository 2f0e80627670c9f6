"""Agreement between the miss causes derived from recordings and the simulator's true state and contacts.

python -m benchmarks.miss_causes RUN [--seed 100000] [--misses 50]

RUN is a run that was trained with the default settings.
"""

import argparse
import itertools
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from application.rollout import create_random_actor
from application.settings.layers import resolve
from application.settings.presets import Table
from domain.explanation import misses
from domain.game.initial_actions import plan_initial_actions
from domain.game.recording import Recording
from domain.game.rules import Rules
from entrypoints import wiring
from tests.support.miss_labels import ActorFactory, create_plan_actors, create_policy_actors, play_misses

EPISODE_STEPS = 16
PLAN_LENGTHS = (5, 6, 6, 7, 7, 8)  # steps
# The game is not told of these errors, which are in m and degrees.
UNCALIBRATED: Table = {"sim": {"string_length": 0.17, "observer_offset": 0.01, "observer_yaw_deg": 1, "rocking": 0.5}}


def play_scenarios(run: Path, seed: int, miss_count: int) -> Iterator[tuple[str, Recording, Rules, str]]:
    """Yield `miss_count` misses of each scenario: its name, the recording, the rules and the true cause."""
    defaults, (policy, _) = resolve(), wiring.load_policy(run)
    planned = plan_initial_actions(defaults.rules, [defaults.sim], PLAN_LENGTHS, np.random.default_rng(seed))
    plans = [plan.actions for plan in planned]
    scenarios: dict[str, tuple[Table, ActorFactory, str | None]] = {
        "noisy policy": ({}, create_policy_actors(policy, 0.25), None),
        "uncalibrated rig": (UNCALIBRATED, create_policy_actors(policy, 0.15), None),
        "no velcro": ({"rig": {"velcro": False}, "sim": {"restitution": 0.7}}, create_plan_actors(plans, 0.05), None),
        "planned swings": ({}, create_plan_actors(plans, 0.1), None),
        "noisy planned swings": ({}, create_plan_actors(plans, 0.3), None),
        "long string": ({"rig": {"string_length": 0.2}}, create_plan_actors(plans, 0.15), None),
        "narrow cup": ({"rig": {"cup_rim_radius": 0.04}}, create_policy_actors(policy, 0.2), None),
        "random actions": ({}, lambda rng: create_random_actor(len(defaults.game.joints), rng), None),
        "occlusion": ({}, create_plan_actors(plans, 0.2), "occlusion"),
        "jam": ({}, create_plan_actors(plans, 0.2), "jam"),
    }
    for index, (name, (layer, create_actor, fault)) in enumerate(scenarios.items()):
        settings = resolve({"game": {"max_steps": EPISODE_STEPS}}, layer)
        labelled_misses = play_misses(settings, create_actor, seed + 5000 * index, fault)
        for recording, cause in itertools.islice(labelled_misses, miss_count):
            yield name, recording, settings.rules, cause


def print_agreement(pairs: Counter[tuple[str, str]]) -> None:
    """Print a Markdown table of `pairs`, the count of each (true cause, estimated cause)."""
    print("| True cause | Misses | Agreeing | Classified otherwise as |\n|---|---|---|---|")
    true_counts = Counter(true for true, _ in pairs.elements())
    for cause, true_count in true_counts.most_common():
        errors = Counter({other: count for (true, other), count in pairs.items() if true == cause != other})
        error_text = ", ".join(f"{other} {count}" for other, count in errors.most_common())
        print(f"| {cause} | {true_count} | {pairs[cause, cause]} | {error_text} |")
    agreed_count = sum(pairs[cause, cause] for cause in true_counts)
    print(f"| all | {pairs.total()} | {agreed_count} ({agreed_count / pairs.total():.1%}) | |")
    mean_rate = statistics.fmean(pairs[cause, cause] / count for cause, count in true_counts.items())
    print(f"Mean over causes: {mean_rate:.1%}. Majority class: {max(true_counts.values()) / pairs.total():.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--seed", type=int, default=100_000, help="first episode seed; thresholds were tuned from 0")
    parser.add_argument("--misses", type=int, default=50, help="misses in each scenario")
    arguments = parser.parse_args()
    pairs: Counter[tuple[str, str]] = Counter()
    agreement_counts: Counter[str] = Counter()
    durations = []
    with wiring.configure_logging(quiet=True):
        for scenario, recording, rules, cause in play_scenarios(arguments.run, arguments.seed, arguments.misses):
            start = time.process_time()
            estimate = misses.classify_miss(recording, rules)
            durations.append(time.process_time() - start)
            pairs[cause, estimate] += 1
            agreement_counts[scenario] += cause == estimate
    print_agreement(pairs)
    print(f"Agreeing, of {arguments.misses}:", ", ".join(f"{name} {count}" for name, count in agreement_counts.items()))
    print(f"Median CPU time per miss: {1000 * statistics.median(durations):.1f} ms")


if __name__ == "__main__":
    main()
