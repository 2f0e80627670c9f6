"""Learning from the robot's own episodes alone, scored on 500 new episodes.

python -m benchmarks.direct budget --demos FILE       # from scratch on the thesis's budget, against cloning
python -m benchmarks.direct ingredients --from RUN    # fine-tune a policy, ablating each safeguard
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from adapters.storage.run_archive import RunArchive
from application.evaluation import PROTOCOL_EPISODES, Evaluation, evaluate_policy
from application.settings.layers import resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.training.agent import AgentInputs
from application.training.initialization import create_actor_critic
from benchmarks.catch_rate import format_rate
from domain.learning.policy import NetworkPolicy
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background

LONGER_STRING: Table = {"sim": {"string_length": 0.17}}  # 1 cm longer than in training, so that the policy must adapt
ALL_SAFEGUARDS: Table = {
    "replay": {"replace_demonstrations": True},
    "training": {"patience": 2},
    "learner": {"dropout": 0.01},
}
ABLATIONS: dict[str, Table] = {
    "replacing demonstrations": {"replay": {"replace_demonstrations": False}},
    "early stopping": {"training": {"patience": 0}},
    "dropout": {"learner": {"dropout": 0}},
}


def score_policy(settings: Settings, policy: NetworkPolicy) -> Evaluation:
    session = Session()
    with wiring.open_environment(settings, session.stop) as game:
        return evaluate_policy(game, policy, PROTOCOL_EPISODES, 0, session.progress)


def load_final_policy(run: Path, settings: Settings) -> NetworkPolicy:
    learner = create_actor_critic(AgentInputs(settings)).learner
    learner.load_state(RunArchive(run).read_checkpoint()["learner"])
    return learner.get_policy()


def measure_variant(name: str, seeds: list[int], *layers: Table, final_row_name: str = "") -> None:
    """Print the score of the best-tested policies and, with `final_row_name`, of the final policies."""
    best_scores, final_scores, episodes = [], [], []
    for seed in seeds:
        settings = resolve(*layers, {"seed": seed})
        with tempfile.TemporaryDirectory() as directory:
            episodes.append(train_in_background(settings, run := Path(directory), Session()).episodes)
            best_scores.append(score_policy(settings, wiring.load_policy(run)[0]))
            if final_row_name:
                final_scores.append(score_policy(settings, load_final_policy(run, settings)))
    print_row(name, best_scores, episodes)
    if final_row_name:
        print_row(final_row_name, final_scores, episodes)


def print_row(name: str, scores: list[Evaluation], episodes: list[int]) -> None:
    mean = statistics.fmean(evaluation.success_rate for evaluation in scores)
    cells = (name, ", ".join(map(format_rate, scores)), f"{100 * mean:.1f} %", ", ".join(map(str, episodes)))
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["budget", "ingredients"])
    parser.add_argument("--demos", default="", help="without a file, the simulated teacher gives 10")
    parser.add_argument("--from", dest="start_from", default="", metavar="RUN")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    seeds, input_layer = arguments.seeds, {"training": {"demos": arguments.demos, "start_from": arguments.start_from}}
    print("| Learner | Catches by seed (95 % interval) | Mean | Robot episodes |")
    print("|---|---|---|---|")
    with wiring.configure_logging(quiet=True):
        if arguments.experiment == "budget":
            measure_variant("`direct`", seeds, {"preset": "direct"}, input_layer)
            measure_variant("`cloning`", seeds[:1], {"preset": "cloning"}, input_layer)
            return
        base = ({"preset": "direct"}, input_layer, LONGER_STRING, ALL_SAFEGUARDS)
        print_row(
            "before learning", [score_policy(resolve(*base), wiring.load_policy(Path(arguments.start_from))[0])], [0]
        )
        measure_variant("all four", seeds, *base, final_row_name="without replacing only on evidence")
        for name, layer in ABLATIONS.items():
            measure_variant(f"without {name}", seeds, *base, layer)


if __name__ == "__main__":
    main()
