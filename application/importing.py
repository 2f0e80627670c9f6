"""Resolves a file's ambiguous episode boundaries, end flags and action units, and lists each assumption."""

from collections.abc import Collection, Sequence
from pathlib import Path

import attrs
import numpy as np

from application.episode_boundaries import has_resets_at_limit, split_at_limit
from application.import_checks import (
    align_observations,
    check_action_bounds,
    check_observation_bounds,
    select_observations,
)
from application.settings.demos import DemoSettings
from domain.arrays import Floats32
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory, ObservationFields, TaskSpace

_CLIPPING_MARGIN = 0.025  # fraction of the action range beyond a bound that is clipped silently
_MIN_NORMALIZED_PEAK = 0.95  # actions within [-1, 1] that reach this magnitude are taken as normalized
_MIN_EPISODES_AT_LIMIT = 3  # episodes of the maximum length that imply a time limit


@attrs.frozen(eq=False)
class ParsedEpisodes:
    """Episodes as stored in a file. They may lack the last observation, or flag truncation as termination."""

    episodes: Sequence[GymTrajectory]
    marks_time_outs: bool  # whether the layout distinguishes truncation from termination
    scaled: bool | None = None  # whether actions are normalized to [-1, 1]; None if the file does not declare it
    is_foreign: bool = False  # written by another program
    marks_resets: bool = True  # False if consecutive episodes could be concatenated undetectably
    observation_fields: ObservationFields = attrs.field(factory=dict)  # empty if unknown
    action_bounds: tuple[Floats32, Floats32] | None = None  # low and high, if it declares finite ones
    assumptions: Sequence[str] = ()  # made by the reader
    has_rewards: bool = True  # if False, the rewards are placeholders

    def note_skipped_images(self, names: Collection[str]) -> ParsedEpisodes:
        notes = [f"Image observations left unread: {', '.join(sorted(names)):.200}."] if names else []
        return attrs.evolve(self, assumptions=[*self.assumptions, *notes])

    @property
    def is_verified(self) -> bool:
        """Whether naocup recorded it on a task, or converted it for one, so that its end flags are exact."""
        return not self.is_foreign and all(episode.task for episode in self.episodes)


@attrs.frozen(eq=False)
class ImportResult:
    trajectories: list[GymTrajectory]  # validated, with actions in the task's units
    returns: list[float]  # of the finished episodes, with the file's rewards
    steps: int  # in the file
    unfinished: int  # episodes that are neither terminated nor truncated
    assumptions: list[str]


def resolve_ambiguities(
    path: Path, parsed: ParsedEpisodes, settings: DemoSettings, space: TaskSpace | None
) -> ImportResult:
    """Validate `parsed` against `space`, and convert it to complete trajectories. Without `space`, keep the actions."""
    assumptions = list(parsed.assumptions)
    if not parsed.episodes:
        raise InputError(f"{path} contains no usable episode. {' '.join(assumptions)}")
    task_limit = space.time_limit if space else 0
    selected = select_first(path, _split_unmarked_episodes(path, parsed, settings, task_limit, assumptions), settings)
    fields = parsed.observation_fields
    if settings.observation_keys:
        selected, fields = select_observations(path, selected, fields, settings.observation_keys)
    # Keys that are not the task's only define the order of the columns.
    if space and (not settings.observation_keys or set(fields) == set(space.observation_fields)):
        selected = align_observations(path, selected, fields, space, assumptions)
    _validate_values(path, selected, space)
    episodes = _mark_timeouts(attrs.evolve(parsed, episodes=selected), settings, task_limit, assumptions)
    if space:
        if parsed.action_bounds and not parsed.scaled and settings.actions == "auto":
            check_action_bounds(path, parsed.action_bounds, space)
        episodes = _convert_to_task_units(path, episodes, parsed.scaled, settings, space, assumptions)
        if not parsed.is_verified:
            check_observation_bounds(episodes, space, assumptions)
    elif settings.actions == "scaled":
        raise InputError("demos.actions=scaled needs the task's bounds. Name the task with --env.")
    if not parsed.has_rewards:
        episodes = _fill_missing_rewards(path, episodes, settings, assumptions)
    finished = [episode for episode in episodes if episode.terminated or episode.truncated]
    if unfinished := len(episodes) - len(finished):
        treatment = "Their steps are kept" if settings.keep_unfinished else "They are left out"
        assumptions.append(f"Unfinished episodes: {unfinished}. {treatment} (demos.keep_unfinished).")
    trajectories = _complete_episodes(episodes if settings.keep_unfinished else finished, assumptions)
    if not trajectories:
        raise InputError(f"{path} contains no usable episode. {' '.join(assumptions)}")
    returns = [float(episode.rewards.sum(dtype=np.float64)) for episode in finished]
    return ImportResult(
        trajectories, returns, sum(len(episode.rewards) for episode in episodes), unfinished, assumptions
    )


def select_first[Item](path: Path, episodes: Sequence[Item], settings: DemoSettings) -> Sequence[Item]:
    if len(episodes) < settings.first:
        raise InputError(f"demos.first asks for {settings.first} episodes, but {path} has {len(episodes)}. Reduce it.")
    return episodes[: settings.first or None]


def _split_unmarked_episodes(
    path: Path, parsed: ParsedEpisodes, settings: DemoSettings, task_limit: int, assumptions: list[str]
) -> Sequence[GymTrajectory]:
    """Split the episodes that exceed the time limit, unless they were recorded under a longer limit."""
    limit = settings.time_limit or task_limit
    overlong_episodes = [episode for episode in parsed.episodes if 0 < limit < len(episode.rewards)]
    if not (overlong_episodes or parsed.marks_resets or settings.time_limit):
        max_length = max(len(episode.rewards) for episode in parsed.episodes)
        assumptions.append(
            f"The file marks no time-outs, and its longest episode has {max_length} steps. "
            "If the recorder reset the task earlier than that, set demos.time_limit to its limit."
        )
    if not overlong_episodes or parsed.is_verified:
        return parsed.episodes
    with np.errstate(all="ignore"):  # `_validate_values` rejects non-finite values
        has_resets = has_resets_at_limit(overlong_episodes, limit)
    if has_resets or (settings.time_limit and not parsed.marks_resets):
        episodes = [part for episode in parsed.episodes for part in split_at_limit(episode, limit)]
        count = len(episodes) - len(parsed.episodes)
        assumptions.append(f"Unmarked time-outs inserted after every {limit} steps: {count} (demos.time_limit).")
        return episodes
    max_length = max(len(episode.rewards) for episode in overlong_episodes)
    if not parsed.marks_resets:
        raise InputError(
            f"{path} has {max_length} steps without an end flag, and the task's time limit is {limit}. "
            f"Set demos.time_limit to the recorder's limit: {limit} splits them, {max_length} keeps one episode."
        )
    if not settings.time_limit:
        assumptions.append(
            f"Episodes longer than the task's time limit of {limit} steps, kept whole: {len(overlong_episodes)}."
        )
    return parsed.episodes


def _validate_values(path: Path, episodes: Sequence[GymTrajectory], space: TaskSpace | None) -> None:
    first = episodes[0]
    widths = (space.observation_size, len(space.low)) if space else (first.observations[0].size, first.actions[0].size)
    for number, episode in enumerate(episodes, 1):
        for name, values, width in zip(
            ("observation", "action"), (episode.observations, episode.actions), widths, strict=True
        ):
            if values.shape[1] != width:
                problem = f"an {name} has {values.shape[1]} values, expected {width}. Check --env."
                raise InputError(f"{path} (episode {number}, step 0, column {name}): {problem}")
            _reject_invalid_values(path, number, name + "_{}", values, ~np.isfinite(values), "is not a finite number")
        rewards = episode.rewards[:, None]
        _reject_invalid_values(path, number, "reward", rewards, ~np.isfinite(rewards), "is not a finite number")


def _reject_invalid_values(
    path: Path, episode: int, column: str, values: np.ndarray, is_invalid: np.ndarray, problem: str
) -> None:
    if is_invalid.any():
        step, index = np.argwhere(is_invalid)[0]
        error_location = f"episode {episode}, step {step}, column {column.format(index)}"
        raise InputError(f"{path} ({error_location}): {values[step, index]:g} {problem}.")


def _mark_timeouts(
    parsed: ParsedEpisodes, settings: DemoSettings, task_limit: int, assumptions: list[str]
) -> list[GymTrajectory]:
    lengths = [len(episode.rewards) for episode in parsed.episodes]
    limits = {task_limit}
    if not parsed.marks_time_outs and lengths.count(max(lengths)) >= max(min(_MIN_EPISODES_AT_LIMIT, len(lengths)), 2):
        limits.add(max(lengths))  # the recorder had its own time limit
    are_flags_exact = parsed.is_verified or (
        parsed.marks_time_outs and any(episode.truncated for episode in parsed.episodes)
    )
    episodes, truncated_lengths = [], []
    for episode, length in zip(parsed.episodes, lengths, strict=True):
        at_limit = length >= settings.time_limit if settings.time_limit else length in limits
        # If the file distinguishes termination from truncation, only `demos.time_limit` overrides a terminal flag.
        may_be_truncated = episode.terminated and (settings.time_limit or not (are_flags_exact or episode.success))
        if at_limit and (may_be_truncated or not (episode.terminated or episode.truncated)):
            episode = attrs.evolve(episode, terminated=False, truncated=True)
            truncated_lengths.append(length)
        episodes.append(episode)
    if truncated_lengths:
        assumptions.append(
            f"Ends taken for time-outs, at {min(truncated_lengths)} steps: {len(truncated_lengths)} (demos.time_limit)."
        )
    if not parsed.marks_time_outs and (terminated_count := sum(episode.terminated for episode in episodes)):
        assumptions.append(
            f"Ends taken for end states, as the file marks no time-outs: {terminated_count} (demos.time_limit)."
        )
    return episodes


def _fill_missing_rewards(
    path: Path, episodes: list[GymTrajectory], settings: DemoSettings, assumptions: list[str]
) -> list[GymTrajectory]:
    if settings.missing_rewards == "refuse":
        raise InputError(
            f"{path} has no rewards. Set demos.missing_rewards=terminal for 1 at each end state and 0 elsewhere, "
            "or demos.missing_rewards=zero if the learner only imitates."
        )
    is_terminal = settings.missing_rewards == "terminal"
    assumptions.append(f"The file has no rewards. They are taken to be 0{', and 1 at an end state' * is_terminal}.")
    filled = [attrs.evolve(episode, rewards=np.zeros_like(episode.rewards)) for episode in episodes]
    for episode in filled:
        episode.rewards[-1] = is_terminal and episode.terminated
    return filled


def _convert_to_task_units(
    path: Path,
    episodes: list[GymTrajectory],
    declared_scaled: bool | None,
    settings: DemoSettings,
    space: TaskSpace,
    assumptions: list[str],
) -> list[GymTrajectory]:
    if settings.actions != "auto":
        scaled = settings.actions == "scaled"
    elif declared_scaled is not None:
        scaled = declared_scaled
    else:
        scaled = _are_actions_normalized(np.concatenate([episode.actions for episode in episodes]), space, assumptions)
    low, high = (-np.ones_like(space.low), np.ones_like(space.high)) if scaled else (space.low, space.high)
    if settings.actions != "unclipped":
        problem = f"is outside the bounds {low} to {high}. Check the units, or set demos.actions"
        for number, episode in enumerate(episodes, 1):
            is_invalid = _compute_out_of_bounds_mask(episode.actions, low, high)
            _reject_invalid_values(path, number, "action_{}", episode.actions, is_invalid, problem)
    convert = (
        space.to_task_units if scaled and not _takes_unit_actions(space) else lambda actions: actions.clip(low, high)
    )
    return [attrs.evolve(episode, actions=convert(episode.actions)) for episode in episodes]


def _are_actions_normalized(actions: np.ndarray, space: TaskSpace, assumptions: list[str]) -> bool:
    """Return whether `actions` lie within [-1, 1] and either approach ±1 or violate the bounds of `space`."""
    if _takes_unit_actions(space) or _compute_out_of_bounds_mask(actions, -1, 1).any():
        return False
    scaled = bool(
        np.abs(actions).max() >= _MIN_NORMALIZED_PEAK
        or _compute_out_of_bounds_mask(actions, space.low, space.high).any()
    )
    interpretation, alternative = ("scaled to [-1, 1]", "task") if scaled else ("in the task's units", "scaled")
    assumptions.append(
        f"The actions span {actions.min():.3g} to {actions.max():.3g}, and the task takes {space.low} to {space.high}. "
        f"They are taken to be {interpretation}. If they are not, set demos.actions={alternative}."
    )
    return scaled


def _takes_unit_actions(space: TaskSpace) -> bool:
    return bool((space.low == -1).all() and (space.high == 1).all())


def _compute_out_of_bounds_mask(actions: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    margin = _CLIPPING_MARGIN * (high - low)
    return (actions < low - margin) | (actions > high + margin)


def _complete_episodes(episodes: Sequence[GymTrajectory], assumptions: list[str]) -> list[GymTrajectory]:
    if incomplete_count := sum(len(episode.observations) == len(episode.rewards) for episode in episodes):
        assumptions.append(
            f"Episodes without their last observation: {incomplete_count}. An end state needs none; "
            "after any other end, the last step is left out."
        )
    return [episode for episode in map(_complete_episode, episodes) if len(episode.rewards)]


def _complete_episode(episode: GymTrajectory) -> GymTrajectory:
    if len(episode.observations) > len(episode.rewards):
        return episode
    if episode.terminated:  # no value is bootstrapped from the duplicated observation
        return attrs.evolve(episode, observations=np.vstack([episode.observations, episode.observations[-1]]))
    return attrs.evolve(episode, actions=episode.actions[:-1], rewards=episode.rewards[:-1])
