"""Parses and validates a table of events into game recordings."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs
import numpy as np

from adapters.storage import events
from adapters.storage.events import COLUMNS, Row
from adapters.storage.row_parser import RowParser, normalize_cell
from domain.game.joints import ARM
from domain.game.recording import ORIGINS, UNOBSERVED, Command, Recording, Samples, StepRecord

_EVENTS = "start, command, unsent, joints, ball, step, note, end"
_OVERSHOOT_DEG = 5.0  # real encoders read a little beyond the hardware's range
_MAX_TIME_GAP = 600.0  # s; includes waiting for the operator's verdict
_MAX_SAMPLE_INTERVAL = 2.0  # s, as a median
_MAX_BALL_COORDINATE = 20.0  # m
_ANGLE_BOUNDS = [
    (math.radians(joint.range_deg[0] - _OVERSHOOT_DEG), math.radians(joint.range_deg[1] + _OVERSHOOT_DEG))
    for joint in ARM
]
_POSITION_BOUNDS = [(-_MAX_BALL_COORDINATE, _MAX_BALL_COORDINATE)] * 3


def parse_recordings(path: Path, numbered_rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Recording]]:
    return _RecordingParser(path, COLUMNS).parse_episodes(numbered_rows)


class _RecordingParser(RowParser[Recording]):
    _command: Command | None

    def _start_episode(self) -> None:
        self._origin = normalize_cell(self._row[events.NAME])
        if self._origin not in ORIGINS:
            raise self._create_error("name", f"a start row names one of {', '.join(ORIGINS)}")
        self._step_records: list[StepRecord] = []
        self._last_times: dict[str, float] = {}
        self._begin_step()

    def _parse_event(self, event: str) -> None:
        match event:
            case "joints":
                self._joints.append([self._parse_time(event), *self._parse_angles()])
            case "ball":
                position = self._parse_bounded_values(
                    events.POSITION, _POSITION_BOUNDS, "is out of range. Positions are in metres"
                )
                self._ball_measurements.append([self._parse_time(event), *position])
                self._stamps.append(
                    self._parse_number(events.VALUE) if normalize_cell(self._row[events.VALUE]) else math.nan
                )
            case "command" | "unsent":
                self._command = Command(
                    self._parse_time("command"), np.array(self._parse_angles()), sent=event == "command"
                )
            case "step":
                self._end_step()
            case _:
                raise self._create_error("event", f"{event!r:.40} is none of {_EVENTS}")

    def _begin_step(self) -> None:
        self._joints: list[list[float]] = []
        self._ball_measurements: list[list[float]] = []
        self._stamps: list[float] = []
        self._command = None

    def _end_step(self) -> None:
        if not self._joints:
            raise self._create_error("event", "this step has no joints row")
        if (self._command is None) != (not self._step_records):
            raise self._create_error("event", "every step but an episode's first needs a command row")
        time, verdict = (
            self._parse_time("step"),
            self._parse_flag() if normalize_cell(self._row[events.VALUE]) else None,
        )
        joints, ball_measurements = _create_samples(self._joints, len(ARM)), _create_samples(self._ball_measurements, 3)
        if not np.isnan(self._stamps).all():
            ball_measurements = attrs.evolve(ball_measurements, stamps=np.array(self._stamps))
        if not 0 <= time - joints.times[-1] + _MAX_SAMPLE_INTERVAL <= _MAX_TIME_GAP:
            raise self._create_error("time_s", f"this step at {time:g} s is far from its joint readings")
        self._step_records.append(StepRecord(time, joints, ball_measurements, self._command, verdict))
        self._begin_step()

    def _end_episode(self) -> Recording:
        if self._joints or self._ball_measurements or not self._step_records:
            raise self._create_error("event", "a step row must follow the episode's last readings")
        cut = normalize_cell(self._row[events.NAME]) == "cut"
        recording = Recording(tuple(self._step_records), self._parse_flag(), self._origin, self._notes, cut)
        if not len(recording.ball_measurements) and UNOBSERVED not in recording.notes:
            raise self._create_error("event", "this episode has no ball row")
        intervals = np.diff(recording.joints.times)
        if not len(intervals) or not 0 < np.median(intervals) < _MAX_SAMPLE_INTERVAL:
            raise self._create_error(
                "time_s", "joint readings must be a fraction of a second apart. Times are in seconds"
            )
        return recording

    def _parse_angles(self) -> list[float]:
        return self._parse_bounded_values(
            events.ANGLES, _ANGLE_BOUNDS, "is outside the joint's range. Angles are in radians"
        )

    def _parse_bounded_values(self, columns: slice, bounds: list[tuple[float, float]], problem: str) -> list[float]:
        values = []
        for column, (low, high) in enumerate(bounds, columns.start):
            values.append(self._parse_number(column))
            if not low <= values[-1] <= high:
                raise self._create_error(COLUMNS[column], f"{values[-1]:g} {problem}")
        return values

    def _parse_time(self, event: str) -> float:
        time = self._parse_number(events.TIME)
        previous_time = self._last_times.get(event, min(max(time, -_MAX_TIME_GAP), _MAX_TIME_GAP))
        if not 0 <= time - previous_time <= _MAX_TIME_GAP:
            raise self._create_error(
                "time_s", f"{time:g} cannot follow {previous_time:g}. Times must increase, in seconds from the start"
            )
        self._last_times[event] = time
        return time


def _create_samples(rows: list[list[float]], width: int) -> Samples:
    table = np.array(rows).reshape(-1, 1 + width)
    return Samples(table[:, 0].copy(), table[:, 1:].copy())
