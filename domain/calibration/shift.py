"""Estimates the offset between measured and predicted ball positions.

A displaced robot, cup or knot first appears as such an offset, and one short episode suffices to estimate its three
components.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from domain.arrays import Floats, Indices
from domain.calibration.episode import CalibrationEpisode, Hypothesis, create_variants
from domain.calibration.parameters import OBSERVER_POSITION, PARAMETER_COUNT, STRING, clip_to_bounds, to_vector
from domain.calibration.segment import FilteredSegment, align_observer
from domain.game.recording import Recording
from domain.game.rules import Rules

_NOISE_INFLATIONS = (0.006, 0.0)  # m added to the noise in each round
_TOLERATED_STD = 0.003  # m: residual calibration error, which domain-randomized training covers
_STRING_BIAS = 0.002  # m, as a standard deviation: between probes and played episodes of one string
_SIGNIFICANCE_THRESHOLD = 20.0  # squared Mahalanobis norm that noise exceeds with probability 1/6000
_PRIOR_STD = 1.0  # m, of an offset that the measurements do not constrain


@attrs.frozen(eq=False)
class Shift:
    offset: Floats  # (K,) m; from `find_shift`, the observer's apparent displacement in the learner's frame
    covariance: Floats  # (K, K) m²

    @classmethod
    def pool_estimates(cls, shifts: Sequence[Shift]) -> Shift:
        precisions = np.linalg.inv(np.array([shift.covariance for shift in shifts]))
        covariance = np.linalg.inv(precisions.sum(axis=0))
        return cls(covariance @ np.einsum("nij,nj->i", precisions, [shift.offset for shift in shifts]), covariance)

    def subtract_baseline(self, earlier: Shift) -> Shift:
        return Shift(self.offset - earlier.offset, self.covariance + earlier.covariance)

    @property
    def evidence(self) -> float:
        """The squared Mahalanobis norm of the offset."""
        return float(self.offset @ np.linalg.solve(self.covariance, self.offset))

    @property
    def significant(self) -> bool:
        """Whether the offset exceeds both its uncertainty and the tolerated calibration error."""
        return Shift(self.offset, self.covariance + _TOLERATED_STD**2 * np.eye(3)).evidence > _SIGNIFICANCE_THRESHOLD


def find_shift(recordings: Sequence[Recording], rules: Rules) -> Shift:
    return _fit_shift(recordings, rules, np.arange(PARAMETER_COUNT)[OBSERVER_POSITION])


def find_string_shift(recordings: Sequence[Recording], rules: Rules) -> Shift:
    """Return the offsets (4,) of the string length and the observer position, which the swing's period separates."""
    return _fit_shift(recordings, rules, np.r_[STRING, OBSERVER_POSITION])


def has_string_changed(earlier: Sequence[Shift], later: Sequence[Shift]) -> bool:
    """Compare two series of results of `find_string_shift`. The observer may have moved within either."""
    before, after = (
        Shift.pool_estimates([Shift(shift.offset[:1], shift.covariance[:1, :1]) for shift in shifts])
        for shifts in (earlier, later)
    )
    change = after.subtract_baseline(before)
    return Shift(change.offset, change.covariance + _STRING_BIAS**2).evidence > _SIGNIFICANCE_THRESHOLD


def _fit_shift(recordings: Sequence[Recording], rules: Rules, free_indices: Indices) -> Shift:
    rig, model = rules.rig, rules.model
    episodes = [CalibrationEpisode(recording, rig, model, rules.game) for recording in recordings]
    expected = to_vector(rig, model)
    values = align_observer(episodes, Hypothesis(expected[None], rig, model))
    for inflation in _NOISE_INFLATIONS:
        hypothesis = Hypothesis(create_variants(values, free_indices), rig, model, inflation)
        information, gradient = FilteredSegment(episodes, hypothesis).build_normal_equations()
        covariance = np.linalg.inv(information + np.eye(len(free_indices)) / _PRIOR_STD**2).astype(float)
        values[free_indices] += covariance @ gradient
        values = clip_to_bounds(values)
    return Shift((values - expected)[free_indices], covariance)
