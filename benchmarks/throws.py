"""Learns throws on the simulated rig, and scores them on new episodes. Finished runs are cached in --out.

python -m benchmarks.throws direct rehearsed ten learners rigs rated --out DIRECTORY
python -m benchmarks.throws budget --demos FILE --out DIRECTORY    # 150 episodes, from a file of 100 demonstrations
"""

import argparse
import statistics
from collections.abc import Iterable
from pathlib import Path

import attrs

from application.evaluation import PROTOCOL_EPISODES
from application.settings.layers import parse_assignment, resolve
from benchmarks.result_cache import compute_key_digest, load_or_compute
from domain.primitives.settings import LEARNERS
from domain.statistics import compute_wilson_interval
from entrypoints import wiring
from entrypoints.jobs.evaluation import evaluate
from entrypoints.jobs.recording import SHIPPED
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background

ONE_THROW, WITH_RETRIES, UNDAMPED = ("throw.tries=1",), (), ("throw.tries=1", "throw.calm=false")
IMITATION = "training.episodes=0"


@attrs.frozen
class ThrowBenchmark:
    directory: Path
    demos: str

    def measure_catch_rate(
        self, training: Iterable[str], scoring: Iterable[str], episodes: int
    ) -> tuple[float, int, int]:
        """Return the catch rate, the number of scored episodes, and the number of training episodes."""
        settings = resolve({"preset": "power", "rig_name": "standard"}, *map(parse_assignment, training))
        run = self.directory / compute_key_digest(settings)
        training_episodes = load_or_compute(
            self.directory, settings, lambda: train_in_background(settings, run, Session()).episodes
        )

        def evaluate_run() -> tuple[float | None, int]:
            score = evaluate(run, *map(parse_assignment, scoring), episodes=episodes)
            return score.success_rate, score.episodes

        return (*load_or_compute(self.directory, (settings, scoring, episodes), evaluate_run), training_episodes)

    def print_row(
        self, name: str, runs: Iterable[tuple[str, ...]], scoring: tuple[str, ...], episodes: int = PROTOCOL_EPISODES
    ) -> None:
        scores = [self.measure_catch_rate(training, scoring, episodes) for training in runs]
        cells = []
        for rate, count, _ in scores:
            low, high = compute_wilson_interval(round(rate * count), count)
            cells.append(f"{100 * rate:.1f} ({100 * low:.0f}-{100 * high:.0f})")
        median, training_episodes = (
            statistics.median(score[0] for score in scores),
            sorted({score[2] for score in scores}),
        )
        print(f"| {name} | {100 * median:.1f} | {', '.join(cells)} | {episodes} | {training_episodes} |", flush=True)

    def run_direct(self) -> None:
        self.print_row("imitation", [(IMITATION,)], ONE_THROW)
        for name, scoring in {"one throw": ONE_THROW, "with retries": WITH_RETRIES, "uncalmed": UNDAMPED}.items():
            self.print_row(f"power, {name}", list_seeded_runs(5), scoring)

    def run_rehearsed(self) -> None:
        self.print_row("power, rehearsed", list_seeded_runs(5, "rehearsal.enabled=true"), ONE_THROW)

    def run_each_demonstration(self) -> None:
        runs = [(f"search.demonstration={number}", f"seed={number}") for number in range(1, 11)]
        self.print_row("imitation of each", [(*run, IMITATION) for run in runs], ONE_THROW, 30)
        self.print_row("power from each", runs, ONE_THROW, 100)

    def run_learners(self) -> None:
        for learner in LEARNERS[1:]:
            self.print_row(learner, list_seeded_runs(3, f"preset={learner}"), ONE_THROW, 100)
        self.print_row("power in task space", list_seeded_runs(3, "throw.space=task"), ONE_THROW, 100)

    def run_rigs(self) -> None:
        """Train on a slow link and with a noisy tracker, both from the same demonstrations."""
        noise, demos = "tracker_noise=[0.04, 0.008, 0.008]", f"training.demos={self.demos!r}"
        self.print_row("slow link", list_seeded_runs(3, demos, "rig_name=slow-link"), ONE_THROW, 100)
        poor_tracker = (f"sim.{noise}", f"model.{noise}", "sim.tracker_dropout=0.2")
        self.print_row("poor tracker", list_seeded_runs(3, demos, *poor_tracker), ONE_THROW, 100)

    def run_rated(self) -> None:
        assignments = ("throw.judge=operator", "sim.start_swing=0.005", f"training.demos={self.demos!r}")
        self.print_row("rated, ball stilled by hand", list_seeded_runs(5, *assignments), ONE_THROW, 200)

    def run_budget(self) -> None:
        runs = list_seeded_runs(3, f"training.demos={self.demos!r}", "training.episodes=150")
        self.print_row("power, 150 episodes, with retries", runs, WITH_RETRIES)


EXPERIMENTS = {
    "direct": ThrowBenchmark.run_direct,
    "rehearsed": ThrowBenchmark.run_rehearsed,
    "ten": ThrowBenchmark.run_each_demonstration,
    "learners": ThrowBenchmark.run_learners,
    "rigs": ThrowBenchmark.run_rigs,
    "rated": ThrowBenchmark.run_rated,
    "budget": ThrowBenchmark.run_budget,
}


def list_seeded_runs(count: int, *assignments: str) -> list[tuple[str, ...]]:
    return [(*assignments, f"seed={seed}") for seed in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--demos", default=str(SHIPPED))
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    print("| Policy | Median, % | Each run (95 % interval) | Episodes scored | Episodes played |\n" + "|---" * 5 + "|")
    with wiring.configure_logging(quiet=True):
        for name in arguments.experiments:
            EXPERIMENTS[name](ThrowBenchmark(arguments.out, arguments.demos))


if __name__ == "__main__":
    main()
