"""Raw record of a game episode, from which observations, actions and rewards are derived."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats

ORIGINS = ("real", "virtual", "simulated")
UNOBSERVED = "unobserved"  # note key of an episode recorded without an observer


@attrs.frozen(eq=False)
class Samples:
    """Sensor readings with their arrival times."""

    times: Floats  # (N,) s, ascending
    values: Floats  # (N, 5) rad for joints; (N, 3) m in the observer's frame for the ball
    # (N,) s on the sensor's own clock, when each value was measured. None, or NaN for a row, if that is unknown.
    stamps: Floats | None = None

    @classmethod
    def concatenate(cls, parts: Sequence[Samples]) -> Samples:
        times = np.concatenate([part.times for part in parts])
        values = np.concatenate([part.values for part in parts])
        if all(part.stamps is None for part in parts):
            return cls(times, values)
        stamps = [np.full(len(part), np.nan) if part.stamps is None else part.stamps for part in parts]
        return cls(times, values, np.concatenate(stamps))

    def __len__(self) -> int:
        return len(self.times)

    def select(self, rows: slice | NDArray[np.bool_]) -> Samples:
        return Samples(self.times[rows], self.values[rows], None if self.stamps is None else self.stamps[rows])

    def select_interval(self, after: float, until: float) -> Samples:
        first, last = self.times.searchsorted((after, until), side="right")
        return self.select(slice(first, last))

    def to_episode_time(self, episode_start: float) -> Samples:
        """Return the samples with times relative to `episode_start`, rounded to 5 decimals.

        The rounding is far below the sensor noise, and lets text formats store the values exactly.
        """
        stamps = None if self.stamps is None else self.stamps.round(5)
        return Samples((self.times - episode_start).round(5), self.values.round(5), stamps)


@attrs.frozen(eq=False)
class Command:
    """A joint target. An overdue command is dropped or withdrawn; its `target` is then the pose that the arm held."""

    time: float  # s, when it was sent or dropped
    target: Floats  # (5,) rad
    sent: bool = True


@attrs.frozen(eq=False)
class StepRecord:
    """The sensor samples received between two consecutive commands."""

    time: float  # s, when the next command is due
    joints: Samples
    ball_measurements: Samples
    command: Command | None = None  # the command that preceded these samples
    verdict: bool | None = None  # the operator's answer, if a win was claimed


@attrs.frozen(eq=False)
class Recording:
    """An episode of T commanded steps has T + 1 step records. A demonstration has one, with all its samples."""

    step_records: tuple[StepRecord, ...]
    success: bool  # ground truth if available, otherwise the operator's verdict
    origin: str  # one of ORIGINS
    notes: Mapping[str, float] = attrs.field(factory=dict)  # metadata, such as the final clock and temperatures
    cut: bool = False  # aborted by a safety rule: neither a success nor a failure

    @property
    def joints(self) -> Samples:
        return Samples.concatenate([step_record.joints for step_record in self.step_records])

    @property
    def ball_measurements(self) -> Samples:
        return Samples.concatenate([step_record.ball_measurements for step_record in self.step_records])

    @property
    def played(self) -> bool:
        return len(self.step_records) > 1
