"""Layout of game recordings as a table of events, shared by CSV and pickle. See docs/files.md."""

import math
from collections.abc import Iterator
from typing import Any

from domain.game.joints import JOINT_NAMES
from domain.game.recording import Recording

FORMAT = 1
ANGLE_COLUMNS = tuple(f"{name}_rad" for name in JOINT_NAMES)
POSITION_COLUMNS = ("x_m", "y_m", "z_m")
COLUMNS = ("episode", "event", "time_s", *ANGLE_COLUMNS, *POSITION_COLUMNS, "name", "value")
EPISODE, EVENT, NAME, VALUE = 0, 1, -2, -1  # column indices; also valid for trajectory tables
TIME, ANGLES, POSITION = 2, slice(3, 8), slice(8, 11)

Row = tuple[Any, ...]  # one cell for each column; None where empty

_NO_ANGLES, _NO_POSITION = (None,) * len(ANGLE_COLUMNS), (None,) * len(POSITION_COLUMNS)


def to_rows(number: int, recording: Recording) -> Iterator[Row]:
    def create_scalar_row(
        event: str, time: float | None = None, name: str | None = None, value: float | None = None
    ) -> Row:
        return (number, event, time, *_NO_ANGLES, *_NO_POSITION, name, value)

    yield create_scalar_row("start", name=recording.origin, value=FORMAT)
    for step_record in recording.step_records:
        if command := step_record.command:
            event = "command" if command.sent else "unsent"
            yield (number, event, command.time, *command.target.tolist(), *_NO_POSITION, None, None)
        for time, angles in zip(step_record.joints.times.tolist(), step_record.joints.values.tolist(), strict=True):
            yield (number, "joints", time, *angles, *_NO_POSITION, None, None)
        ball_measurements = step_record.ball_measurements
        stamps = (
            [math.nan] * len(ball_measurements)
            if ball_measurements.stamps is None
            else ball_measurements.stamps.tolist()
        )
        for time, ball, stamp in zip(
            ball_measurements.times.tolist(), ball_measurements.values.tolist(), stamps, strict=True
        ):
            yield (number, "ball", time, *_NO_ANGLES, *ball, None, None if math.isnan(stamp) else stamp)
        yield create_scalar_row(
            "step", step_record.time, value=None if step_record.verdict is None else int(step_record.verdict)
        )
    for name, value in recording.notes.items():
        yield create_scalar_row("note", name=name, value=value)
    yield create_scalar_row("end", name="cut" if recording.cut else None, value=int(recording.success))
