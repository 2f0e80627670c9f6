"""The `train` and `resume` commands."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from application.rates import format_rate
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.terminal import open_terminal_session

if TYPE_CHECKING:
    from application.training.trainer import TrainingResult
    from entrypoints.jobs.training import TrainingOutput


def train(
    *,
    backend: str | None = None,
    preset: str | None = None,
    rig: str | None = None,
    demos: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    start_from: Annotated[str | None, Parameter(name="--from")] = None,
    run: Path | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Learn to catch the ball, or to play a Gymnasium task.

    Args:
        backend: sim, nao, gym with --env, or MODULE:FACTORY for your own robot.
        preset: Named settings: default, rehearse (the default on nao), direct, original for the thesis's, its
            hyperparameters h1 to h5, ddpg, td3, ddpgfd, cloning or openings. With a movement primitive: power, rwr,
            enac, reinforce, gpomdp or finite-differences.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
        demos: A file or dataset that `demos` reads. Without one, the game uses the simulated teacher's.
        episodes: Maximum number of episodes, tests included. On robots, only this flag allows more than 300.
        seed: Random seed of the whole run.
        start_from: An earlier run, whose policy and newest episodes this one starts with.
        run: The run directory to create. By default, a new one in runs/.
    """
    flags = {"backend": backend, "preset": preset, "rig_name": rig, "seed": seed, "training.start_from": start_from}
    settings = options.resolve_settings({**flags, "training.demos": demos, "training.episodes": episodes}, "train")
    with open_terminal_session() as session:
        from entrypoints.jobs import training

        output = training.train(settings, run, session, max_robot_episodes=_get_episode_limit(episodes))
    _print_result(output, options)


def resume(
    run: Path, /, *, backend: str | None = None, episodes: int | None = None, options: Options = NO_OPTIONS
) -> None:
    """Resume a run after any stop.

    Args:
        run: The run directory.
        backend: The run's MODULE:FACTORY, if it has one. A stored run alone never imports a module.
        episodes: A new limit on the run's episodes, those already played included. On robots, only this flag allows
            more than 300 further ones.
    """
    changes = options.build_layers({"backend": backend, "training.episodes": episodes})
    with open_terminal_session() as session:
        from entrypoints.jobs import training

        output = training.resume(run, *changes, session=session, max_robot_episodes=_get_episode_limit(episodes))
    _print_result(output, options)


def _get_episode_limit(episodes_flag: int | None) -> int:
    """Return the episode limit on a physical backend.

    Only `--episodes` raises it, because a settings file or a preset may be intended for the simulator.
    """
    from application.robot_operation.budget import DEFAULT_EPISODE_LIMIT

    return DEFAULT_EPISODE_LIMIT if episodes_flag is None else episodes_flag


def _print_result(output: TrainingOutput, options: Options) -> None:
    result = output.result
    if result.verdict:
        counts = f"{result.episodes} robot episodes and practised {result.steps} steps"
        score_text = result.verdict
    else:
        counts = f"{result.episodes} episodes ({result.training_episodes} of training)"
        score_text = f"{result.saved_policy.capitalize() + ' policy:':<17}{_format_test_score(result)}"
    lines = [
        f"Played {counts} in {result.seconds:.0f} s.",
        score_text,
        f"Learning curve:  {output.learning_curve}",
        *([f"Film of a catch: {output.film}"] if output.film else []),
        f"Report:          {output.report}",
        f"Score it with:   naocup evaluate {shlex.quote(str(output.run))}{output.trust_flags}",
    ]
    options.print_result(json_output.serialize_training(output), "\n".join(lines))


def _format_test_score(result: TrainingResult) -> str:
    scores = [] if result.best_test_rate is None else [f"{format_rate(result.best_test_rate)} successes"]
    scores += [] if result.best_test_return is None else [f"a mean return of {result.best_test_return:.1f}"]
    return f"{' and '.join(scores)} in its test" if scores else "not tested yet"
