"""Python API: record demonstrations, and load those of a new run."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from application.demonstration_recording import (
    collect_demonstrations,
    count_steps,
    record_from_policy,
    record_from_teacher,
)
from application.settings.presets import Table
from application.settings.schema import Settings
from entrypoints import wiring
from entrypoints.jobs.evaluation import load_policy_and_settings
from entrypoints.jobs.importing import load_demonstration_file
from entrypoints.jobs.session import Session

SHIPPED = Path(__file__).parents[1] / "data" / "simulated_demonstrations.csv"


@attrs.frozen
class RecordingOutput:
    file: Path
    episodes: int
    steps: int  # in total; for the game, at its control period


def record_demonstrations(
    settings: Settings, episodes: int, out: Path, session: Session | None = None, teacher: str | None = None
) -> RecordingOutput:
    """Record until `out` holds `episodes` demonstrations. On a robot, `teacher` is "hand", "leader" or "gamepad"."""
    session = session or Session()
    backend = wiring.create_backend(settings, session.channel)
    open_sink = functools.partial(wiring.open_episode_file, out, settings)
    stored = record_from_teacher(settings, backend, teacher, episodes, open_sink, session.progress, session.stop)
    return RecordingOutput(out, len(stored), count_steps(stored, settings.game.step_time))


def record_agent(
    run: Path, episodes: int, out: Path, *changes: Table, session: Session | None = None
) -> RecordingOutput:
    """Record the policy of `run`, under that run's settings with `changes`, until `out` holds `episodes` episodes."""
    session = session or Session()
    policy, settings = load_policy_and_settings(run, *changes, allow_robots=True, allow_seed=True)
    backend = wiring.create_backend(settings, session.channel)
    open_sink = functools.partial(wiring.open_episode_file, out, settings)
    stored = record_from_policy(settings, backend, policy, episodes, open_sink, session.progress, session.stop)
    return RecordingOutput(out, len(stored), count_steps(stored, settings.game.step_time))


def load_demonstrations(settings: Settings, session: Session) -> Sequence[Any]:
    """Return the demonstrations that a new run with `settings` learns from."""
    return collect_demonstrations(
        settings,
        lambda: load_demonstration_file(settings),
        lambda: wiring.read_recordings(SHIPPED),
        lambda seed: wiring.open_simulated_teacher(settings, seed, session.channel),
        session.progress,
        session.stop,
    )
