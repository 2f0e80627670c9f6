"""Mirrors a run's tables in a TensorBoard event file, if TensorBoard is installed."""

import heapq
import importlib.util
import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import structlog

from adapters.storage.files import append_bytes
from adapters.storage.scalar_series import Point, ScalarAggregator
from domain.reports import EpisodeRow, UpdateRow

_FILE_NAME = "events.out.tfevents.{}.naocup"  # TensorBoard reads the files of a directory in the order of their names

type Row = EpisodeRow | UpdateRow
type Tables = tuple[Sequence[EpisodeRow], Sequence[EpisodeRow], Sequence[UpdateRow]]  # robot trials, learning, updates

_log = structlog.get_logger()


class TensorBoardLog:
    """The tables are authoritative: each command that trains derives a new event file from them, then appends to it.

    So a kill can neither duplicate nor lose a step. A failure disables the log, and never ends the training.
    """

    def __init__(self, run: Path, read_tables: Callable[[], Tables]) -> None:
        self._run, self._read_tables = run, read_tables
        self._is_enabled = importlib.util.find_spec("tensorboard") is not None
        self._is_stale = False
        self._aggregator: ScalarAggregator | None = None  # set while the file matches the tables
        self._path = run  # replaced by `_rebuild_file`

    def invalidate(self) -> None:
        """Call after removing rows from a table."""
        self._aggregator, self._is_stale = None, True

    def add_row(self, row: Row, *, is_robot_trial: bool = False) -> None:
        """Call after appending `row` to its table."""
        if self._is_enabled:
            with self._disable_on_error():
                if not self._aggregator:
                    self._rebuild_file()
                elif points := self._aggregator.add_row(row, is_robot_trial=is_robot_trial):
                    append_bytes(self._path, _encode_points([(time.time(), point) for point in points]))

    def close(self) -> None:
        """Write the points that were waiting for further rows."""
        if self._is_enabled and (self._aggregator or self._is_stale):
            with self._disable_on_error():
                points = (self._aggregator or self._rebuild_file()).pop_remaining_points()
                append_bytes(self._path, _encode_points([(time.time(), point) for point in points]))

    def _rebuild_file(self) -> ScalarAggregator:
        robot_rows, learning_rows, update_rows = self._read_tables()
        aggregator, points, seconds = ScalarAggregator(), list[tuple[float, Point]](), 0.0
        for row in robot_rows:
            points += ((row.seconds, point) for point in aggregator.add_row(row, is_robot_trial=True))
        rows: Iterator[Row] = heapq.merge(update_rows, learning_rows, key=lambda row: row.updates)
        for other_row in rows:
            seconds = other_row.seconds if isinstance(other_row, EpisodeRow) else seconds
            points += ((seconds, point) for point in aggregator.add_row(other_row))
        start_time = time.time() - max((seconds for seconds, _ in points), default=0)
        content = _encode_points([(start_time + seconds, point) for seconds, point in points], start_time)
        self._path = self._retire_earlier_files()
        append_bytes(self._path, content)
        self._aggregator, self._is_stale = aggregator, False
        return aggregator

    def _retire_earlier_files(self) -> Path:
        """Return the path of the next file. The last one is only emptied, since a running TensorBoard polls it."""
        paths = sorted(self._run.glob(_FILE_NAME.format("[0-9]" * 10)))
        for path in paths[:-1]:
            path.unlink()
        last_number = 0
        if paths:
            paths[-1].write_bytes(b"")
            last_number = int(paths[-1].name.split(".")[3])
        return self._run / _FILE_NAME.format(f"{max(int(time.time()), last_number + 1):010d}")

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a broken installation can raise any exception type on import
            self._is_enabled = False
            _log.warning(f"No TensorBoard events are written for {self._run} until it is resumed: {error!s:.200}")


def _encode_points(points: Sequence[tuple[float, Point]], start_time: float | None = None) -> bytes:
    """Encode (Unix time, point) pairs as records. With `start_time`, begin with the header of a new file."""
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.summary.writer.record_writer import RecordWriter

    events = []
    if start_time is not None:  # at START, a running TensorBoard discards the points of the previous file
        events.append(Event(wall_time=start_time, file_version="brain.Event:2"))
        events.append(Event(wall_time=start_time, step=0, session_log=SessionLog(status=SessionLog.START)))
    for wall_time, point in points:
        values = [{"tag": tag, "simple_value": value} for tag, value in point.scalars.items()]
        events.append(Event(wall_time=wall_time, step=point.step, summary={"value": values}))
    writer = RecordWriter(content := io.BytesIO())
    for event in events:
        writer.write(event.SerializeToString())
    return content.getvalue()
