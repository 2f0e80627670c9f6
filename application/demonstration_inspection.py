"""Validates, summarizes and converts a demonstration file."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import attrs

from application.demonstration_import import GAME_TASK, DemonstrationImporter, FileContent
from application.importing import ParsedEpisodes
from domain.errors import InputError
from domain.explanation.inputs import list_input_names
from domain.game.derivation import derive_episode
from domain.game.inspection import Flaw, find_flaws
from domain.game.rules import Rules
from domain.gym_trajectory import GymTrajectory
from domain.ports import RawEpisode


@attrs.frozen
class DatasetDescription:
    frame_rate: float  # steps per second
    robot_type: str | None = None
    observation_names: Sequence[str] = ()
    action_names: Sequence[str] = ()


class DemonstrationWriter(Protocol):
    def has_path(self, path: Path, /) -> bool: ...

    def get_format(self, path: Path, /) -> Literal["episodes", "minari", "lerobot"]:
        """Return the format that the name `path` selects."""

    def get_frame_rate(self, env_id: str, /) -> float | None:
        """Return the task's steps per second, or None if it does not state them."""

    def write_episodes(self, path: Path, episodes: Sequence[RawEpisode], /) -> None: ...

    def write_minari(self, path: Path, trajectories: Sequence[GymTrajectory], env_id: str, /) -> list[str]:
        """Return a message for each part of the task that the dataset cannot store. `env_id` may be empty."""

    def write_lerobot(
        self, path: Path, trajectories: Sequence[GymTrajectory], description: DatasetDescription, /
    ) -> None: ...


@attrs.frozen
class GameFileSummary:
    file: Path
    episodes: int
    steps: int  # of `game.step_time` each
    mean_return: float
    catches: int
    origins: list[str]
    clipped_steps: int  # whose joint motion exceeds the action range
    flaws: list[Flaw]


@attrs.frozen
class TaskFileSummary:
    file: Path
    episodes: int  # terminated or truncated
    steps: int  # including those of unfinished episodes
    mean_return: float | None  # excluding unfinished episodes
    unfinished: int
    end_states: int  # terminated episodes
    time_outs: int  # truncated episodes
    assumptions: list[str]


def inspect_file(
    path: Path, output_path: Path | None, importer: DemonstrationImporter, writer: DemonstrationWriter
) -> GameFileSummary | TaskFileSummary:
    """Summarize the file at `path`, and convert it to `output_path` if that is given.

    Recordings of the game become trajectories if `importer.env_id` is set or `output_path` is a foreign dataset.
    """
    if output_path and writer.has_path(output_path):
        raise InputError(f"{output_path} exists already. Choose another --out.")
    content = importer.read_file(path)
    is_foreign_output = output_path and writer.get_format(output_path) != "episodes"
    if isinstance(content, ParsedEpisodes) or importer.env_id or is_foreign_output:
        return _inspect_trajectories(path, content, output_path, importer, writer)
    derivations = [derive_episode(recording, importer.rules) for recording in content]
    if output_path:
        writer.write_episodes(output_path, content)
    return GameFileSummary(
        file=path,
        episodes=len(content),
        steps=sum(len(derivation.episode) for derivation in derivations),
        mean_return=statistics.fmean(derivation.episode.total_reward for derivation in derivations),
        catches=sum(recording.success for recording in content),
        origins=sorted({recording.origin for recording in content}),
        clipped_steps=sum(derivation.clipped_steps for derivation in derivations),
        flaws=find_flaws(content, importer.rules),
    )


def _inspect_trajectories(
    path: Path,
    content: FileContent,
    output_path: Path | None,
    importer: DemonstrationImporter,
    writer: DemonstrationWriter,
) -> TaskFileSummary:
    result = importer.convert_to_trajectories(path, content)
    trajectories, assumptions = result.trajectories, list(result.assumptions)
    is_default_game = not isinstance(content, ParsedEpisodes) and importer.rules == Rules()
    env_id = importer.env_id or (GAME_TASK if is_default_game else "")
    if not env_id:
        has_keys = isinstance(content, ParsedEpisodes) and len(content.observation_fields) > 1
        if output_path and has_keys and not importer.settings.observation_keys:
            raise InputError(
                f"{path} has observation keys, whose order only the task defines. "
                "Name it with --env, or list them in demos.observation_keys."
            )
        assumptions.append("Without --env, neither the widths nor the actions' scale were checked.")
    output_format = output_path and writer.get_format(output_path)
    if importer.env_id and output_format in ("minari", "lerobot"):
        space = importer.get_task_space(importer.env_id)  # a sparse task drops the shaped rewards
        trajectories = [attrs.evolve(item, rewards=space.derive_episode(item).rewards) for item in trajectories]
    if output_path and output_format == "minari":
        assumptions += writer.write_minari(output_path, trajectories, env_id)
    elif output_path and output_format == "lerobot":
        writer.write_lerobot(output_path, trajectories, _describe_dataset(content, importer, writer, assumptions))
    elif output_path:
        writer.write_episodes(output_path, trajectories)
    return TaskFileSummary(
        file=path,
        episodes=len(result.returns),
        steps=result.steps,
        mean_return=statistics.fmean(result.returns) if result.returns else None,
        unfinished=result.unfinished,
        end_states=sum(trajectory.terminated for trajectory in trajectories),
        time_outs=sum(trajectory.truncated and not trajectory.terminated for trajectory in trajectories),
        assumptions=assumptions,
    )


def _describe_dataset(
    content: FileContent, importer: DemonstrationImporter, writer: DemonstrationWriter, assumptions: list[str]
) -> DatasetDescription:
    if not isinstance(content, ParsedEpisodes) or importer.env_id == GAME_TASK:
        game = importer.rules.game
        input_names = [*list_input_names(game), *importer.rules.plugin.enabled_features]
        return DatasetDescription(1 / game.step_time, "nao", input_names, game.joints)
    if not (frame_rate := writer.get_frame_rate(importer.env_id) if importer.env_id else None):
        assumptions.append("The dataset states 1 frame per second, since no task named with --env gives its rate.")
    return DatasetDescription(frame_rate or 1.0)
