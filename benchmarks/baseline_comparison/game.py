"""Wall and CPU time to a 95 % catch rate in the batched game, for one learner and seed. Prints one table row.

python -m benchmarks.baseline_comparison.game LEARNER [--seed 0] [--cap SECONDS] [--set KEY=VALUE ...]

The row's columns: learner, seed, wall time, CPU time, steps, best catch rate, and that policy's first-attempt rate.
"""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

import gymnasium
import torch

from application.demonstration_import import GAME_TASK
from application.settings.layers import merge_tables, parse_assignment, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.training.actor_critic import ActorCriticAgent
from application.training.agent import AgentInputs
from application.training.initialization import create_actor_critic
from application.training.progress import TrainingProgress
from benchmarks.baseline_comparison.baselines import BASELINES, Baseline, import_learner
from benchmarks.baseline_comparison.evaluator import BatchPolicy, TrialFinishedError
from benchmarks.baseline_comparison.hyperparameters import derive_vector_hyperparameters
from benchmarks.baseline_comparison.results import NAOCUP
from benchmarks.baseline_comparison.snapshots import BatchScorer, SnapshotRecorder, score_snapshots
from domain.reports import UpdateReport
from entrypoints import wiring
from entrypoints.jobs.training import train

WORLD_COUNT = 128
_UNLIMITED_STEPS = 10**12


def train_naocup(settings: Settings, recorder: SnapshotRecorder) -> None:
    """Run `train`, with its planning, PyBullet tests and run directory, but without the video and the report."""
    agents: list[ActorCriticAgent] = []

    def copy_policy() -> BatchPolicy:
        return agents[-1].learner.get_policy().select_actions

    def create_agent(inputs: AgentInputs) -> ActorCriticAgent:
        agents.append(agent := create_actor_critic(inputs))
        update = agent.update

        def record_and_update(progress: TrainingProgress) -> UpdateReport:
            recorder.record_if_due(progress.step_count, copy_policy)
            return update(progress)

        agent.update = record_and_update
        return agent

    with tempfile.TemporaryDirectory() as parent:
        recorder.start_timer()
        output = train(settings, Path(parent) / "run", agent_factory=create_agent, report_writer=lambda run: (run, run))
        recorder.record_if_due(output.result.steps, copy_policy, force=True)


def train_baseline(name: str, settings: Settings, changes: Table, recorder: SnapshotRecorder) -> None:
    """Train `name` on episodes as long as naocup's practice. `changes` override its constructor's arguments."""
    import_learner(name)
    torch.set_num_threads(1)  # as in naocup's training: these networks gain nothing from threads
    torch.set_flush_denormal(True)
    hyperparameters = merge_tables([derive_vector_hyperparameters(name, settings, WORLD_COUNT), changes])
    episode_length = {"game.max_steps": settings.training.opening_steps}
    games = gymnasium.make_vec(GAME_TASK, num_envs=WORLD_COUNT, autoreset_mode="SameStep", settings=episode_length)
    recorder.start_timer()
    baseline = Baseline(name, wiring.create_vec_env(games), hyperparameters, settings.seed, normalize=True)

    def record_snapshot(*_: object) -> bool:
        recorder.record_if_due(baseline.model.num_timesteps, baseline.copy_policy)
        return True

    baseline.model.learn(_UNLIMITED_STEPS, callback=record_snapshot, log_interval=None)


def measure_learner(name: str, seed: int, time_limit: float, changes: Table) -> str:
    """Return the table row. `>` marks the totals of a learner that did not reach the target."""
    defaults = resolve({"seed": seed})
    scorer, recorder = BatchScorer(defaults), SnapshotRecorder(time_limit)
    with suppress(TrialFinishedError):
        if name == NAOCUP:
            train_naocup(resolve({"seed": seed}, changes), recorder)
        else:
            train_baseline(name, defaults, changes, recorder)
    first_success, best = score_snapshots(recorder.snapshots, scorer.score_policy)
    snapshot, prefix = (first_success, "") if first_success else (recorder.snapshots[-1], "> ")
    totals = (f"{snapshot.wall_seconds:.1f}", f"{snapshot.cpu_seconds:.1f}", f"{snapshot.step_count:,}")
    rates = (f"{100 * rate:.1f} %" for rate in (best.catch_rate, best.first_attempt_rate))
    return f"| {' | '.join([name, str(seed), *(prefix + total for total in totals), *rates])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("learner", choices=(NAOCUP, *BASELINES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cap", type=float, default=120, help="the limit of training, in seconds of wall time")
    parser.add_argument(
        "--set", nargs="+", default=[], metavar="KEY=VALUE", help="naocup's settings, or a baseline's arguments"
    )
    arguments = parser.parse_args()
    changes = merge_tables(map(parse_assignment, arguments.set))
    with wiring.configure_logging(quiet=True):
        print(measure_learner(arguments.learner, arguments.seed, arguments.cap, changes))


if __name__ == "__main__":
    main()
