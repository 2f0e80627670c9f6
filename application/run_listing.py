"""Lists, filters and compares stored runs, without importing torch."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import attrs

from application.reporting.history import RunHistory
from application.reporting.scores import list_scores
from application.settings.layers import find_differences, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import parse_setting_values
from domain.errors import InputError

type RunStatus = Literal["running", "finished", "stopped", "damaged"]
type RunOrder = Literal["newest", "name", "score"]


@attrs.frozen
class RunScore:
    episode_count: int
    success_rate: float | None  # None for a Gymnasium task without a success
    mean_return: float
    origin: str = ""  # of the scored episodes, which can differ from the run's
    label: str = ""  # names the scored episodes, such as "Evaluation"


class RunSummaryReader(Protocol):
    """Reads a run without its tables of training episodes. Methods raise InputError if it is unreadable."""

    def read_results(self) -> RunHistory:
        """Return the history with only a rehearsal's robot episodes, and the evaluations under the run's settings."""

    def read_status(self) -> RunStatus: ...

    def read_logged_test(self, *, is_best: bool) -> RunScore | None:
        """Return the best test of the training if `is_best`, otherwise the last one."""


@attrs.frozen
class RunSummary:
    path: Path
    status: RunStatus
    settings: Settings | None = None  # None if damaged
    origin: str | None = None
    score: RunScore | None = None
    error: str | None = None  # why it is damaged

    @property
    def task(self) -> str | None:
        return (self.settings.env or "Ball-in-a-Cup") if self.settings else None

    @property
    def rig_name(self) -> str | None:
        return self.settings.rig_name if self.settings and not self.settings.env else None

    @property
    def is_rig_modified(self) -> bool:
        """Whether `[rig]`, or `[sim]` in the simulator, differs from that of the named rig."""
        if not (self.settings and self.rig_name):
            return False
        named = _resolve_named_rig(self.settings.preset, self.rig_name)
        return self.settings.rig != named.rig or not (self.settings.is_physical or self.settings.sim == named.sim)


@attrs.frozen
class RunFilter:
    """A run matches if it has one of the values of each non-empty field."""

    origins: Sequence[str] = ()
    rig_names: Sequence[str] = ()
    statuses: Sequence[str] = ()
    min_success_rate: float | None = None
    min_return: float | None = None
    setting_values: Mapping[str, Sequence[Any]] = attrs.field(factory=dict)  # by dotted key

    def is_match(self, run: RunSummary) -> bool:
        choices: list[tuple[Any, Sequence[Any]]] = [
            (run.origin, self.origins),
            (run.rig_name, self.rig_names),
            (run.status, self.statuses),
        ]
        choices += [
            (run.settings and operator.attrgetter(key)(run.settings), values)
            for key, values in self.setting_values.items()
        ]
        minimums: list[tuple[Any, float | None]] = [
            (run.score and run.score.success_rate, self.min_success_rate),
            (run.score and run.score.mean_return, self.min_return),
        ]
        return all(value in accepted for value, accepted in choices if accepted) and all(
            value is not None and value >= minimum for value, minimum in minimums if minimum is not None
        )


def collect_setting_values(tables: Iterable[Table]) -> dict[str, list[Any]]:
    """Return the values of each dotted key in `tables`. Raise InputError for an unknown key or a wrong type."""
    values: dict[str, list[Any]] = {}
    for table in tables:
        for key, value in parse_setting_values(Settings(), table).items():
            values.setdefault(key, []).append(value)
    return values


def list_runs(
    paths: Iterable[Path], open_run: Callable[[Path], RunSummaryReader], run_filter: RunFilter, order: RunOrder
) -> list[RunSummary]:
    """Summarize the runs at `paths`, which are ordered newest first. An unreadable run has the status `damaged`."""
    runs = [run for path in paths if run_filter.is_match(run := _summarize_run(path, open_run))]
    if order == "name":
        runs.sort(key=lambda run: run.path)
    elif order == "score":
        runs.sort(key=_compute_rank_key, reverse=True)
    return runs


def compare_settings(first: Settings, second: Settings) -> dict[str, tuple[Any, Any]]:
    """Return both values of each dotted key that differs."""
    return {key: (operator.attrgetter(key)(first), value) for key, value in find_differences(first, second).items()}


def _summarize_run(path: Path, open_run: Callable[[Path], RunSummaryReader]) -> RunSummary:
    try:
        reader = open_run(path)
        run = reader.read_results()
        return RunSummary(path, reader.read_status(), run.settings, run.origin, _select_score(run, reader))
    except InputError as error:
        return RunSummary(path, "damaged", error=str(error))
    except (ArithmeticError, OSError, TypeError, ValueError) as error:  # such as an edited score of zero episodes
        return RunSummary(path, "damaged", error=f"Cannot read {path}: {error}.")


def _select_score(run: RunHistory, reader: RunSummaryReader) -> RunScore | None:
    """Return the most relevant score in the order of a report, or else the test of the saved policy."""
    is_best = run.settings.rehearsal.enabled or run.settings.training.saved_policy == "best"
    if scores := list_scores(run):
        first = scores[0]
        score = RunScore(first.episodes, first.success_rate.mean, first.mean_return.mean, first.origin, first.label)
    elif test := reader.read_logged_test(is_best=is_best):
        score = attrs.evolve(test, origin=run.learning_origin, label="Best test" if is_best else "Last test")
    else:
        return None
    return score if run.plays_game or score.success_rate else attrs.evolve(score, success_rate=None)


def _compute_rank_key(run: RunSummary) -> tuple[float, float]:
    return (run.score.success_rate or 0.0, run.score.mean_return) if run.score else (-math.inf, -math.inf)


@functools.cache
def _resolve_named_rig(preset: str, rig_name: str) -> Settings:
    return resolve({"preset": preset, "rig_name": rig_name})
