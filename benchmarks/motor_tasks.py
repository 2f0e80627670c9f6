"""Policy search on the article's tasks. Finished runs are cached in --out.

python -m benchmarks.motor_tasks grid --out DIRECTORY      # chooses each learner's settings, on separate seeds
python -m benchmarks.motor_tasks curves --out DIRECTORY    # all six on the swing-up and two on the T-ball, ten seeds
python -m benchmarks.motor_tasks control --out DIRECTORY   # learned against analytic operational-space control
"""

import argparse
from pathlib import Path

import numpy as np

from adapters.gym.motor.three_joint_arm import compute_analytic_control
from application.evaluation import evaluate_policy
from application.rehearsal.practice import PracticeLog
from application.rollout import play_episode
from application.settings.layers import resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.training.agent import AgentInputs
from application.training.state import TrainingState
from application.training.trainer import Trainer
from benchmarks.result_cache import load_or_compute
from domain.ports import Policy
from domain.primitives.settings import LEARNERS
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.wiring.training import create_agent_factory

SWING_UP, T_BALL, ARM = "SwingUp-v0", "TBall-v0", "ThreeJointArm-v0"
ROLLOUTS, TEST_INTERVAL, REPORTED_ROLLOUTS = 200, 20, (40, 100, 200)
GRID_SEEDS, SEEDS = range(100, 103), range(10)
LEARNERS_BY_TASK = {SWING_UP: LEARNERS, T_BALL: ("power", "enac")}
NOISES = (0.03, 0.1, 0.3)
GRIDS = {  # by whether the learner follows a gradient
    False: [{"noise": noise, "best": best} for noise in (*NOISES, 0.06, 0.15, 0.2) for best in (1, 2, 5)],
    True: [{"noise": n, "rate": r, "batch": b} for n in NOISES for r in (0.03, 0.1, 0.3) for b in (4, 10)],
}


def run_search(settings: Settings) -> tuple[list[float], Policy]:
    """Train without writing files. Return the initial and test returns, and the final policy."""
    rows, session, backend = [], Session(), wiring.create_backend(settings)
    agent = create_agent_factory(settings, backend)(AgentInputs(settings, backend.get_task_space()))
    log = PracticeLog(rows.append, *[lambda _: None] * 3)
    with wiring.open_environment(settings, session.stop) as task:
        initial_return = play_episode(task, agent.load_policy(agent.get_policy_state()), seed=0).episode.total_reward
        Trainer(settings.training, settings.seed, task, TrainingState(agent), log, session.progress, session.stop).run()
    return [initial_return, *(row.total_reward for row in rows if row.kind == "test")], agent.load_policy(
        agent.get_policy_state()
    )


def measure_curve(directory: Path, env: str, learner: str, seed: int, search: Table) -> Table:
    training = {"episodes": ROLLOUTS + ROLLOUTS // TEST_INTERVAL, "test_every": TEST_INTERVAL, "test_episodes": 1}
    settings = resolve({"env": env, "preset": learner, "seed": seed, "training": training, "search": search})

    def compute_result() -> Table:
        returns, policy = run_search(settings)
        with wiring.open_environment(settings, Session().stop) as task:
            return {
                "returns": returns,
                "success": evaluate_policy(task, policy, 10, 0, Session().progress).success_rate,
            }

    return load_or_compute(directory, (env, seed, settings.search), compute_result)


def run_grid_search(directory: Path) -> None:
    for learner in LEARNERS:
        points = GRIDS[resolve({"preset": learner}).search.uses_gradient]
        areas = [
            np.mean([measure_curve(directory, SWING_UP, learner, seed, point)["returns"] for seed in GRID_SEEDS])
            for point in points
        ]
        print(learner, points[np.argmax(areas)], f"mean return along the curve {max(areas):.1f}", flush=True)


def run_learning_curves(directory: Path) -> None:
    from matplotlib.figure import Figure

    figure, rollouts = Figure(figsize=(9, 3.2), layout="constrained"), np.arange(0, ROLLOUTS + 1, TEST_INTERVAL)
    print(
        f"| Task | Learner | {' | '.join(map(str, REPORTED_ROLLOUTS))} | Along the curve | Successes |\n{'|---' * 7}|"
    )
    for (env, learners), axes in zip(LEARNERS_BY_TASK.items(), figure.subplots(1, len(LEARNERS_BY_TASK)), strict=True):
        for learner in learners:
            runs = [measure_curve(directory, env, learner, seed, {}) for seed in SEEDS]
            returns = np.array([run["returns"] for run in runs])
            returns = np.column_stack([returns, returns.mean(axis=1)])
            means, errors = returns.mean(axis=0), returns.std(axis=0, ddof=1) / np.sqrt(len(runs))
            cells = [
                f"{means[index]:.1f} ± {errors[index]:.1f}"
                for index in (*np.floor_divide(REPORTED_ROLLOUTS, TEST_INTERVAL), -1)
            ]
            print(f"| {env} | {learner} | {' | '.join(cells)} | {np.mean([run['success'] for run in runs]):.0%} |")
            axes.plot(rollouts, means[:-1], label=learner, color=(colour := f"C{LEARNERS.index(learner)}"))
            axes.fill_between(rollouts, (means - errors)[:-1], (means + errors)[:-1], color=colour, alpha=0.15)
        axes.set(title=env, xlabel="Rollouts", ylabel="Return without noise")
    figure.axes[0].legend(fontsize="small")
    figure.savefig(directory / "policy-search.png", dpi=100)


def run_control_comparison(directory: Path) -> None:
    def measure_tracking_error(settings: Settings, policy: Policy) -> float:
        with wiring.open_environment(settings, Session().stop) as task:
            return -evaluate_policy(task, policy, 50, 0, Session().progress).mean_return

    runs = [resolve({"env": ARM, "preset": "rwr", "seed": seed}) for seed in range(5)]
    analytic = load_or_compute(directory, "analytic", lambda: measure_tracking_error(runs[0], compute_analytic_control))
    print(f"| Controller | Mean error, mm | Ratio |\n|---|---|---|\n| analytic | {analytic:.3f} | |")
    for run in runs:
        learned = load_or_compute(
            directory, (ARM, run.seed, run.search), lambda run=run: measure_tracking_error(run, run_search(run)[1])
        )
        print(f"| learned, seed {run.seed} | {learned:.3f} | {learned / analytic:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["grid", "curves", "control"])
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    with wiring.configure_logging(quiet=True):
        {"grid": run_grid_search, "curves": run_learning_curves, "control": run_control_comparison}[
            arguments.experiment
        ](arguments.out)


if __name__ == "__main__":
    main()
