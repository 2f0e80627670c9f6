"""Dispatch between the table layouts of game recordings and Gymnasium trajectories."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from adapters.storage import event_parser, events, trajectory_table
from adapters.storage.events import Row
from domain.errors import InputError
from domain.game.recording import Recording
from domain.ports import RawEpisode


def get_columns(episode: RawEpisode) -> tuple[str, ...]:
    if isinstance(episode, Recording):
        return events.COLUMNS
    return trajectory_table.list_columns(episode.observations.shape[1], episode.actions.shape[1])


def infer_columns(names: Sequence[str]) -> tuple[str, ...]:
    """Return the expected columns of a table whose header has the lower-case `names`."""
    observation_size, action_size = (
        sum(name.startswith(prefix) for name in names) for prefix in ("observation", "action")
    )
    return (
        trajectory_table.list_columns(observation_size, action_size)
        if observation_size and action_size
        else events.COLUMNS
    )


def to_rows(number: int, episode: RawEpisode, *, as_text: bool) -> Iterator[Row]:
    if isinstance(episode, Recording):
        return events.to_rows(number, episode)
    return trajectory_table.to_rows(number, episode, as_text=as_text)


def parse_episodes(
    path: Path, columns: tuple[str, ...], numbered_rows: Iterable[tuple[int, Row]]
) -> list[tuple[int, RawEpisode]]:
    if columns == events.COLUMNS:
        return list(event_parser.parse_recordings(path, numbered_rows))
    return list(trajectory_table.TrajectoryParser(path, columns).parse_episodes(numbered_rows))


def require_recordings(path: Path, episodes: Sequence[RawEpisode]) -> list[Recording]:
    recordings = [episode for episode in episodes if isinstance(episode, Recording)]
    if len(recordings) < len(episodes):
        raise InputError(
            f"{path} holds episodes of a Gymnasium task, but this command requires recordings of the game."
        )
    return recordings
