"""The innovations of a series of episodes with one rig configuration, and their normal equations."""

from collections.abc import Sequence

import numpy as np

from domain.arrays import Floats
from domain.calibration.catches import compute_gaps, find_catch
from domain.calibration.episode import CalibrationEpisode, Hypothesis
from domain.calibration.innovations import FINITE_DIFFERENCE_STEP, OUTLIER_THRESHOLD
from domain.calibration.parameters import OBSERVER_POSITION, clip_to_bounds

_CATCH_OUTLIER_THRESHOLD = 4.0
_HALF_WEIGHT_DISTURBANCE = 0.18  # the model error of a disturbed ball is a bias, which does not average out


class FilteredSegment:
    """The N ball measurements of `episodes`, filtered under `hypothesis`."""

    def __init__(self, episodes: Sequence[CalibrationEpisode], hypothesis: Hypothesis) -> None:
        self.episodes, self.hypothesis = episodes, hypothesis
        self.results = [episode.filter_measurements(hypothesis) for episode in episodes]
        self.innovations = innovations = np.concatenate([result.innovations for result in self.results])
        self.scores: Floats = np.square(innovations["normalized_error"]).sum(axis=1)  # (N,)
        self.is_free, self.is_accepted = innovations["disturbance"] < 1, self.scores < OUTLIER_THRESHOLD
        # (N,) from 0 to 1: the degree to which the model applies
        self.weights: Floats = self.is_free / (1 + np.square(innovations["disturbance"] / _HALF_WEIGHT_DISTURBANCE))

    def compute_costs(self) -> Floats:
        """Return twice the negative log-likelihood (N,) of each measurement, up to a constant."""
        return np.asarray(np.fmin(self.scores, OUTLIER_THRESHOLD) + self.innovations["log_determinant"])

    def build_normal_equations(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the information matrix and the gradient of the log-likelihood, in the directions of the variants."""
        weights = (self.weights if weights is None else weights) / (1 + self.scores / OUTLIER_THRESHOLD)
        jacobian = np.concatenate([result.jacobian for result in self.results], axis=1)
        rows = np.concatenate([jacobian, self.innovations["normalized_error"][None]])[:, self.is_accepted]
        rows = (rows * np.sqrt(weights[self.is_accepted])[:, None]).reshape(len(rows), -1)
        rows = np.column_stack([rows, *self._build_catch_columns()])
        system = rows @ rows.T
        return system[:-1, :-1], -system[:-1, -1]

    def _build_catch_columns(self) -> list[Floats]:
        """Return the derivatives of each caught ball's normalized gap to the cup, followed by the gap itself."""
        columns = []
        for episode, result in zip(self.episodes, self.results, strict=True):
            if episode.is_caught and (catch := find_catch(episode, result, self.hypothesis)):
                gap, *gaps = compute_gaps(catch, self.hypothesis)
                column = np.append((np.array(gaps) - gap) / FINITE_DIFFERENCE_STEP, gap)
                columns.append(column / np.sqrt(1 + gap**2 / _CATCH_OUTLIER_THRESHOLD))
        return columns


def align_observer(episodes: Sequence[CalibrationEpisode], hypothesis: Hypothesis) -> Floats:
    """Return the parameters with the observer translated so that the resting ball is measured below the knot."""
    offsets = np.concatenate([episode.compute_hanging_offsets(hypothesis) for episode in episodes])
    values = hypothesis.rows[0].copy()
    if len(offsets):
        values[OBSERVER_POSITION] -= np.median(offsets, axis=0)
    return clip_to_bounds(values)
