"""Layout of Gymnasium trajectories as a table of events, and its parser. See docs/files.md."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from adapters.storage.events import FORMAT, NAME, Row
from adapters.storage.row_parser import RowParser, normalize_cell
from domain.gym_trajectory import GymTrajectory

TASK_ID = re.compile(r"\w[\w:./-]{0,200}")  # excludes text that a spreadsheet would evaluate as a formula

_ENDINGS = ("terminated", "truncated", "cut")
_FIRST_NUMERIC_COLUMN = 2


def list_columns(observation_size: int, action_size: int) -> tuple[str, ...]:
    actions = (f"action_{index}" for index in range(action_size))
    observations = (f"observation_{index}" for index in range(observation_size))
    return ("episode", "event", *actions, "reward", *observations, "name", "value")


def to_rows(episode: int, trajectory: GymTrajectory, *, as_text: bool) -> Iterator[Row]:
    """Yield the rows of one episode. With `as_text`, numbers have the nine digits that round-trip a float32."""
    steps = np.column_stack([trajectory.actions, trajectory.rewards, trajectory.observations[1:]])
    first_observation, cells = trajectory.observations[0].tolist(), steps.tolist()
    if as_text:
        first_observation, *cells = ([f"{number:.9g}" for number in row] for row in (first_observation, *cells))
    empty_cells = (None,) * steps.shape[1]
    task = trajectory.task if TASK_ID.fullmatch(trajectory.task) else None
    yield (episode, "start", *empty_cells[len(first_observation) :], *first_observation, task, FORMAT)
    for step in cells:
        yield (episode, "step", *step, None, None)
    for name, value in trajectory.notes.items():
        yield (episode, "note", *empty_cells, name, value)
    ending = " ".join(itertools.compress(_ENDINGS, (trajectory.terminated, trajectory.truncated, trajectory.cut)))
    yield (episode, "end", *empty_cells, ending or None, int(trajectory.success))


class TrajectoryParser(RowParser[GymTrajectory]):
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        super().__init__(path, columns)
        self._reward_column, self._name_column = columns.index("reward"), columns.index("name")

    def _start_episode(self) -> None:
        self._task = str(self._row[NAME] or "").strip()
        self._first_observation = self._parse_numbers_from(self._reward_column + 1)
        self._steps: list[list[float]] = []

    def _parse_event(self, event: str) -> None:
        if event != "step":
            raise self._create_error("event", f"{event!r:.40} is none of start, step, note, end")
        self._steps.append(self._parse_numbers_from(_FIRST_NUMERIC_COLUMN))

    def _end_episode(self) -> GymTrajectory:
        if not self._steps:
            raise self._create_error("event", "this episode has no step row")
        ending = normalize_cell(self._row[NAME]).split()
        if not set(ending) <= set(_ENDINGS):
            raise self._create_error("name", f"an end row names any of {', '.join(_ENDINGS)}, or nothing if unfinished")
        terminated, truncated, cut = (name in ending for name in _ENDINGS)
        steps, reward_index = np.array(self._steps, np.float32), self._reward_column - _FIRST_NUMERIC_COLUMN
        observations = np.vstack([self._first_observation, steps[:, reward_index + 1 :]], dtype=np.float32)
        actions, rewards = steps[:, :reward_index].copy(), steps[:, reward_index].copy()
        return GymTrajectory(
            observations, actions, rewards, terminated, truncated, self._parse_flag(), self._notes, cut, self._task
        )

    def _parse_numbers_from(self, column: int) -> list[float]:
        return list(map(self._parse_number, range(column, self._name_column)))
