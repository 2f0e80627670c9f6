"""Averages the rows of a run's tables into the points of TensorBoard's charts."""

from collections.abc import Iterator, Mapping

import attrs

from domain.reports import EpisodeRow, UpdateRow

_RESOLUTION = 500  # a point averages one row for every 500 earlier rows, so 100,000 rows give about 3,400 points


@attrs.frozen
class Point:
    step: int
    scalars: Mapping[str, float]  # by tag


@attrs.define
class _Series:
    """The rows of one tag prefix that no point covers yet. Rows with equal steps always share a point."""

    prefix: str
    names: tuple[str, ...]
    is_downsampled: bool = False
    rows: list[tuple[float, ...]] = attrs.field(factory=list)
    step: int = 0  # of the last row
    written_row_count: int = 0

    def add_row(self, step: int, *values: float) -> None:
        self.step = step
        self.rows.append(values)

    def pop_complete_point(self, current_step: int) -> Iterator[Point]:
        min_row_count = self.written_row_count // _RESOLUTION if self.is_downsampled else 0
        if self.step < current_step and len(self.rows) >= min_row_count:
            yield from self.pop_point()

    def pop_point(self) -> Iterator[Point]:
        if rows := self.rows:
            self.rows, self.written_row_count = [], self.written_row_count + len(rows)
            columns = zip(self.names, zip(*rows, strict=True), strict=True)
            yield Point(self.step, {f"{self.prefix}/{name}": sum(column) / len(rows) for name, column in columns})


class ScalarAggregator:
    """The points depend only on the rows, so aggregating the stored tables again reproduces them."""

    def __init__(self) -> None:
        measures = ("return", "success_rate", "episode_length")
        self._train, self._test = _Series("train", measures, is_downsampled=True), _Series("test", measures)
        self._robot = _Series("robot", measures)
        self._updates = _Series("learner", ("critic_loss", "actor_loss", "demonstrations_per_batch"), True)

    def add_row(self, row: EpisodeRow | UpdateRow, *, is_robot_trial: bool = False) -> list[Point]:
        """Return the points that `row` completes. `is_robot_trial` marks a row of a rehearsal's episodes.csv."""
        if isinstance(row, UpdateRow):
            self._updates.add_row(row.updates, row.critic_loss, row.actor_loss, row.demonstrations_per_batch)
            return list(self._updates.pop_complete_point(row.updates + 1))
        values = row.total_reward, row.success, row.steps
        if is_robot_trial:
            if row.kind == "test":
                self._robot.add_row(row.episode, *values)
            return list(self._robot.pop_point())
        points = [*self._train.pop_complete_point(row.total_steps), *self._test.pop_complete_point(row.total_steps)]
        if row.kind in ("train", "test"):
            (self._train if row.kind == "train" else self._test).add_row(row.total_steps, *values)
        return points

    def pop_remaining_points(self) -> list[Point]:
        return [point for series in (self._train, self._test, self._updates) for point in series.pop_point()]
