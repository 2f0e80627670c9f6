"""Finds the episodes in other programs' step arrays, despite padding and repeated or missing end flags."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats32
from domain.gym_trajectory import NO_VERDICT, GymTrajectory

Flags = NDArray[np.bool_]

_JUMP_FACTOR = 1.5  # minimum ratio of the observation change at a reset to that of an ordinary step


class Repair(StrEnum):
    """A correction applied to a file's rows. Each value is a message with a placeholder for the count."""

    PADDING = "All-zero rows dropped as padding: {}."
    ZERO_ROWS = "All-zero rows kept, as they lie within an episode: {}. If they are padding, remove them."
    REPEATED_END = (
        "Rows dropped because they repeat the end flag of the previous row: {}. "
        "If they are one-step episodes, add an episode_starts array."
    )
    AFTER_END = "Rows dropped because they follow their episode's first end flag: {}."
    RESET_ROW = "Rows dropped because they hold an automatic reset and no step: {}."
    RESET_OBSERVATION = "Last observations dropped because they equal the next episode's first: {}."
    BOTH_FLAGS = (
        "Ends flagged both terminal and time-out, taken for time-outs: {}. "
        "If they are end states, name the arrays terminations and truncations."
    )


@attrs.frozen(eq=False)
class StepTable:
    """One row for each step."""

    observations: Floats32  # (T, observations)
    actions: Floats32  # (T, actions)
    rewards: Floats32  # (T,)
    terminated: Flags  # (T,)
    truncated: Flags  # (T,)
    next_observations: Floats32 | None = None  # (T, observations)
    starts: Flags | None = None  # (T,) the first row of each episode, if the file marks it
    has_time_out_column: bool = False
    success: bool | None = None  # the verdict, if the table is one episode and the file states it

    @classmethod
    def from_episode(
        cls, observations: Floats32, actions: Floats32, rewards: Floats32, terminated: Flags, truncated: Flags
    ) -> StepTable:
        """Build the table of one episode of T steps. `observations` has T or T + 1 rows."""
        step_count = len(rewards)
        next_observations = observations[1:] if len(observations) > step_count else None
        starts = np.arange(step_count) == 0
        return cls(observations[:step_count], actions, rewards, terminated, truncated, next_observations, starts)

    @property
    def ends(self) -> Flags:
        return self.terminated | self.truncated


def describe_repairs(repairs: Counter[Repair]) -> list[str]:
    return [repair.format(repairs[repair]) for repair in Repair if repairs[repair]]


def drop_rows_after_end(table: StepTable, repairs: Counter[Repair]) -> StepTable:
    """Shorten the table of one episode to its first end flag, and count the dropped rows in `repairs`."""
    stop = int(np.append(table.ends[:-1], True).argmax()) + 1
    if stop == len(table.rewards):
        return table
    repairs[Repair.AFTER_END] += len(table.rewards) - stop
    next_observations = table.observations[1:] if table.next_observations is None else table.next_observations
    columns: dict[str, Any] = attrs.asdict(table) | {"next_observations": next_observations}
    return StepTable(**{name: value[:stop] if np.ndim(value) else value for name, value in columns.items()})


def split_episodes(table: StepTable, repairs: Counter[Repair]) -> list[GymTrajectory]:
    """Split at flags and at discontinuities, and count the dropped rows in `repairs`."""
    starts = np.zeros(len(table.rewards), bool) if table.starts is None else table.starts
    follows_end = _shift_forward(table.ends) & ~starts
    is_discontinuous = np.zeros_like(starts)
    if table.next_observations is not None:
        is_equal = np.isclose(table.next_observations[:-1], table.observations[1:], equal_nan=True)
        is_discontinuous[1:] = ~is_equal.all(axis=1)

    is_padding = _find_padding(table, starts, follows_end, repairs)
    is_repeated = _find_repeated_ends(table, follows_end, is_discontinuous) & ~is_padding
    is_dropped = is_padding | is_repeated
    first_rows = np.flatnonzero(follows_end & ~is_dropped & ~_shift_forward(is_dropped))
    # A recorder that resets automatically leaves no discontinuity at any end flag.
    may_auto_reset = len(first_rows) > 0 and not is_discontinuous[first_rows].any()
    has_reset_rows = may_auto_reset and _are_reset_rows(table, first_rows)
    if has_reset_rows:
        is_dropped[first_rows] = True
        repairs[Repair.RESET_ROW] += len(first_rows)
    repairs[Repair.REPEATED_END] += int(is_repeated.sum())

    boundaries = starts | follows_end | is_discontinuous | is_dropped | _shift_forward(is_dropped)
    episodes = []
    for start, stop in itertools.pairwise([0, *np.flatnonzero(boundaries[1:]) + 1, len(starts)]):
        if is_dropped[start]:
            continue
        observations = table.observations[start:stop]
        if table.next_observations is not None:
            if may_auto_reset and not has_reset_rows and table.ends[stop - 1]:
                repairs[Repair.RESET_OBSERVATION] += 1
            else:
                observations = np.vstack([observations[0], table.next_observations[start:stop]])
        actions, rewards = table.actions[start:stop], table.rewards[start:stop]
        end_flags = bool(table.terminated[stop - 1]), bool(table.truncated[stop - 1])
        episodes.append(GymTrajectory(observations, actions, rewards, *end_flags, notes={NO_VERDICT: 1.0}))
    if episodes and table.success is not None:
        episodes[-1] = attrs.evolve(episodes[-1], success=table.success, notes={})
    return episodes


def has_resets_at_limit(episodes: Sequence[GymTrajectory], time_limit: int) -> bool:
    """Return whether the observation is discontinuous at more than half of the multiples of `time_limit`."""
    jumps = []
    for episode in episodes:
        changes = np.abs(np.diff(episode.observations[: len(episode.rewards)], axis=0))
        at_limit = np.arange(1, len(changes) + 1) % time_limit == 0
        jumps += (changes[at_limit] > _JUMP_FACTOR * changes[~at_limit].max(axis=0, initial=0)).any(axis=1).tolist()
    return 2 * sum(jumps) > len(jumps)


def split_at_limit(episode: GymTrajectory, time_limit: int) -> Iterator[GymTrajectory]:
    """Yield parts of `time_limit` steps. All but the last are truncated, and lack their final observation."""
    last_start = (len(episode.rewards) - 1) // time_limit * time_limit
    for start in range(0, last_start + 1, time_limit):
        rows = slice(start, start + time_limit)
        part = attrs.evolve(
            episode,
            observations=episode.observations[rows],
            actions=episode.actions[rows],
            rewards=episode.rewards[rows],
        )
        yield part if start == last_start else attrs.evolve(part, terminated=False, truncated=True, success=False)


def _shift_forward(flags: Flags) -> Flags:
    return np.append(False, flags[:-1])


def _find_padding(table: StepTable, starts: Flags, follows_end: Flags, repairs: Counter[Repair]) -> Flags:
    """Mark the all-zero rows that no transition enters or leaves. Others can be a task's steps at the zero state."""
    next_observations, row_count = table.next_observations, len(starts)
    at_origin: Flags = ~np.asarray(table.observations.any(axis=1))
    is_zero = ~table.actions.any(axis=1) & (table.rewards == 0)
    # In a padded episode, the row after the end flag holds the last observation.
    is_zero &= at_origin if next_observations is None else (at_origin | follows_end) & ~next_observations.any(axis=1)
    is_padding = np.zeros(row_count, bool)
    for start, stop in np.flatnonzero(np.diff(is_zero, prepend=False, append=False)).reshape(-1, 2):
        is_entered = start > 0 and not (follows_end[start] or starts[start])
        is_left = stop < row_count and not (table.ends[stop - 1] or starts[stop])
        if next_observations is not None:
            is_entered = is_entered and not next_observations[start - 1].any()
            is_left = is_left and at_origin[stop]
        else:
            is_entered = is_entered and (is_left or table.ends[start:stop].any())
            is_left = is_left and (at_origin[stop] or stop - start == 1)
        is_padding[start:stop] = not (is_entered or is_left)
    repairs[Repair.PADDING] += int(is_padding.sum())
    repairs[Repair.ZERO_ROWS] += int((is_zero & ~is_padding).sum())
    return is_padding


def _find_repeated_ends(table: StepTable, follows_end: Flags, is_discontinuous: Flags) -> Flags:
    """Mark the rows whose end flag directly follows another, with no evidence of a reset between them."""
    if table.starts is None and table.ends.all():  # a task of one-step episodes
        return np.zeros_like(follows_end)
    is_copy = np.append(False, (table.observations[1:] == table.observations[:-1]).all(axis=1))
    is_repeated: Flags = table.ends & follows_end & (is_copy | ~is_discontinuous)
    return is_repeated


def _are_reset_rows(table: StepTable, rows: NDArray[np.intp]) -> bool:
    """Return whether `rows` are autoreset steps of a Gymnasium vector environment: zero reward, and a discontinuity."""
    if table.rewards[rows].any() or not len(rows := rows[rows < len(table.rewards) - 1]):
        return False
    with np.errstate(all="ignore"):  # non-finite values are rejected by a later validation
        change, previous_change = (
            np.median(np.abs(table.observations[indices + 1] - table.observations[indices]).sum(axis=1))
            for indices in (rows, rows - 1)
        )
        return bool(change > _JUMP_FACTOR * previous_change)
