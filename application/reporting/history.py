"""The stored data of one run, and the port that reads it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import attrs

from application.settings.schema import Settings
from domain.evaluation_log import EvaluationLogEntry
from domain.ports import RawEpisode
from domain.reports import EpisodeRow, UpdateRow


@attrs.frozen
class StoredEvaluation:
    """The score of an evaluation in the simulator or on a task. Robot evaluations have an evaluation log instead."""

    policy: str  # fingerprint of the evaluated policy, which further training replaces
    changes: dict[str, str]  # settings that differ from the run's
    seed: int
    episodes: int
    success_rate: float | None
    mean_return: float
    median_steps: float
    first_attempt_rate: float | None = None  # None for a Gymnasium task, and in a record of 0.2.0 or earlier


@attrs.frozen
class RunProvenance:
    """What trained a run. A run that predates this record has only `version`."""

    version: str  # of naocup
    commit: str = ""  # Git commit, or "" outside a checkout
    source_digest: str = ""  # SHA-256 of naocup's source and bundled data
    libraries: dict[str, str] = attrs.field(factory=dict)  # version by name, Python included
    demonstrations_digest: str = ""  # SHA-256 of the run's demonstrations.csv, or "" if it has none


@attrs.frozen(eq=False)
class RunHistory:
    name: str
    notes: str  # written by the user
    settings: Settings
    origin: str  # of `episodes`
    provenance: Sequence[RunProvenance]  # oldest first; `resume` under other versions appends one
    episodes: Sequence[EpisodeRow]
    practice: Sequence[EpisodeRow]  # domain-randomized training episodes, always simulated
    updates: Sequence[UpdateRow]
    evaluations: Mapping[str, Sequence[EvaluationLogEntry]]  # by origin: the final entry of each attempt on a robot
    simulated_evaluations: Sequence[StoredEvaluation]  # of the current policy, oldest first

    @property
    def plays_game(self) -> bool:
        """Whether the task is Ball-in-a-Cup and not a Gymnasium task."""
        return not self.settings.env

    @property
    def task(self) -> str:
        return self.settings.env or "Ball-in-a-Cup"

    @property
    def plays_throws(self) -> bool:
        """Whether one step is a complete throw."""
        return self.plays_game and self.settings.search.enabled

    @property
    def task_label(self) -> str:
        """Names the task and its kind of step. Runs with equal labels have comparable step counts."""
        return self.task + " in whole throws" * self.plays_throws

    @property
    def knows_success(self) -> bool:
        """Whether the task defines success, as far as `episodes` show."""
        return self.plays_game or any(row.success for row in self.episodes)

    @property
    def learning(self) -> Sequence[EpisodeRow]:
        """The rows of the training and test episodes of the learner. Each kind is in chronological order."""
        if self.settings.rehearsal.enabled:
            return self.practice
        # Batched training stores its training episodes in `practice`, and only its tests in `episodes`.
        return [*(row for row in self.practice if row.kind == "train"), *self.episodes]

    @property
    def learning_origin(self) -> str:
        return "simulated" if self.settings.rehearsal.enabled else self.origin


class Archive(Protocol):
    """Read access to one run. Raw episodes are read by number, since a run can store too many to load."""

    def read_history(self) -> RunHistory: ...

    def has_policy(self) -> bool: ...

    def read_checkpoint(self) -> dict[str, Any] | None: ...

    def read_conditions(self) -> Mapping[int, Mapping[str, float]]:
        """Return the notes of every episode, by episode number."""

    def read_episodes(self, numbers: Iterable[int], /) -> Mapping[int, RawEpisode]: ...

    def read_evaluation_digest(self, origin: str, /) -> str:
        """Return the settings digest in the plan of the robot evaluation of `origin`, or "" if it has none."""

    def read_evaluation_episodes(self, origin: str, attempts: Iterable[int], /) -> Mapping[int, RawEpisode]: ...

    def read_demonstrations(self, max_count: int, /) -> Sequence[RawEpisode]: ...
