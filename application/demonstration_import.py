"""Loads a demonstration file of any supported layout, for the game or for a Gymnasium task."""

from collections.abc import Callable, Sequence
from pathlib import Path

import attrs
import structlog

from application.importing import ImportResult, ParsedEpisodes, resolve_ambiguities, select_first
from application.settings.demos import DemoSettings
from domain.errors import InputError
from domain.game.derivation import derive_episode
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.gym_trajectory import GymTrajectory, TaskSpace
from domain.ports import RawEpisode

GAME_TASK = "entrypoints.gym:NaoBallInCup-v0"

type FileContent = ParsedEpisodes | list[Recording]

_log = structlog.get_logger()


@attrs.frozen
class DemonstrationImporter:
    parse_file: Callable[[Path], FileContent]
    get_task_space: Callable[[str], TaskSpace]
    env_id: str  # the task that the demonstrations are validated against; empty if none was named
    settings: DemoSettings
    rules: Rules

    def load_demonstrations(self, path: Path) -> Sequence[RawEpisode]:
        """Return trajectories if `env_id` is set, otherwise recordings of the game. Log each assumption."""
        content = self.read_file(path)
        if self.env_id:
            result = self.convert_to_trajectories(path, content)
            for assumption in result.assumptions:
                _log.warning(assumption)
            return result.trajectories
        if isinstance(content, ParsedEpisodes):
            raise InputError(
                f"{path} contains episodes of a Gymnasium task. Name it with --env; the game's id is {GAME_TASK}."
            )
        return content

    def read_file(self, path: Path) -> FileContent:
        """Apply `demos.first` to recordings only: a task's episodes must first be split at their boundaries."""
        content = self.parse_file(path)
        return content if isinstance(content, ParsedEpisodes) else list(select_first(path, content, self.settings))

    def convert_to_trajectories(self, path: Path, content: FileContent) -> ImportResult:
        """Validate `content` against `env_id`, if set. Recordings become trajectories of `GAME_TASK`."""
        if not isinstance(content, ParsedEpisodes):
            content = ParsedEpisodes(list(map(self._convert_recording, content)), marks_time_outs=True, scaled=False)
        if not self.env_id:
            result = resolve_ambiguities(path, content, self.settings, None)
            if not content.is_foreign:
                return result
            # In naocup's files, a task id certifies that units and end flags were validated against that task.
            return attrs.evolve(result, trajectories=[attrs.evolve(item, task="") for item in result.trajectories])
        result = resolve_ambiguities(path, content, self.settings, self.get_task_space(self.env_id))
        task = _strip_module_prefix(self.env_id)
        other_tasks = sorted({trajectory.task for trajectory in result.trajectories} - {"", task})
        notes = [f"Episodes of {other_task!r:.80} are used for {task}." for other_task in other_tasks]
        return attrs.evolve(
            result,
            trajectories=[attrs.evolve(trajectory, task=trajectory.task or task) for trajectory in result.trajectories],
            assumptions=[*result.assumptions, *notes],
        )

    def _convert_recording(self, recording: Recording) -> GymTrajectory:
        episode = derive_episode(recording, self.rules).episode
        return GymTrajectory(
            episode.observations,
            episode.actions,
            episode.rewards,
            terminated=episode.terminated,
            truncated=not episode.terminated,
            success=episode.success,
            task=_strip_module_prefix(GAME_TASK),
        )


def _strip_module_prefix(env_id: str) -> str:
    return env_id.rpartition(":")[2]
