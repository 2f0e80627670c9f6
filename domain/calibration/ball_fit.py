"""Fits the string, the cup mount, the torso's sway, the observer and the tracker to ball measurements.

Gauss-Newton steps minimize the filter's innovations, while the assumed noise falls from a value that admits a poor
initial guess to the tracker's own. The latency, the sway frequency and the eyelet have local optima, so each is also
searched on a grid.
"""

import itertools
from collections.abc import Callable, Sequence

import attrs
import numpy as np
from scipy.special import log_ndtr, softmax

from domain.arrays import Floats
from domain.calibration import parameters
from domain.calibration.episode import CalibrationEpisode, Hypothesis, create_variants
from domain.calibration.innovations import FINITE_DIFFERENCE_STEP
from domain.calibration.least_squares import solve_bounded_step
from domain.calibration.noise import fit_noise
from domain.calibration.parameters import (
    DRIFT_STD,
    LATENCY,
    PARAMETER_COUNT,
    PRIOR_STD,
    SHARED_COUNT,
    STRING,
    SWAY,
    SWAY_COMPLIANCE,
    SWAY_FREQUENCY,
    clip_to_bounds,
    to_vector,
)
from domain.calibration.segment import FilteredSegment, align_observer
from domain.game.rig import Model, Rig

_NOISE_INFLATIONS = (0.02, 0.01, 0.005, 0.002, 0.0)  # m added to the noise in each of the first iterations
_FINAL_STEP_FRACTIONS = (1.0, 1 / 2, 1 / 3)  # average the last iterates, whose sets of inliers differ
_LATENCIES = (0.05, 0.15, 0.25, 0.35)  # s; initial guesses, each with a convergence radius of about 0.08 s
_STRING_FACTORS = (1.0, 0.65, 1.5)
_STRING_PRIOR_SCALE = 0.006  # m, of a Cauchy distribution: the length is either measured well or not at all
_SWAY_FREQUENCIES = np.geomspace(1.5, 8.0, 36)  # Hz; the spacing is about the width of a resonance
_TYPICAL_SWAY_FREQUENCY = 4.0  # Hz
_MAX_SWAY_AMBIGUITY = 0.07  # of the frequency, as a standard deviation
_SEARCHED_SWAY = [SWAY_FREQUENCY, SWAY_COMPLIANCE]
_EYELET_PRIOR = {0.0: 0.05, 0.55: 0.05, 0.7: 0.15, 0.85: 0.3, 1.0: 0.45}  # probabilities, by `Model.rocking`
_MIN_UNDISTURBED_COUNT = 50  # measurements required to estimate the noise from an undisturbed ball only
_CORRELATION_FACTOR = 1.3  # inflates the parameters' standard deviations, because innovations are correlated
# Divisors of the log-likelihood in the grid searches, in which chaotic rocking produces spurious optima.
_EYELET_TEMPERATURE, _SWAY_TEMPERATURE = 4.0, 3.0

type Segments = Sequence[Sequence[CalibrationEpisode]]


@attrs.frozen(eq=False)
class BallFit:
    model: Model  # with the tracker's noise and the eyelet
    values: Floats  # (segments, 19)
    covariances: Floats  # (segments, 19, 19)
    filtered_segments: list[FilteredSegment]


def fit_ball(
    segments: Segments, search_episodes: Sequence[CalibrationEpisode], measured_rig: Rig, model: Model
) -> BallFit:
    """Fit one parameter vector per segment. Initial guesses are compared on the few `search_episodes`."""
    estimator = _Estimator(segments, measured_rig, model, _find_initial_guess(search_episodes, measured_rig, model))
    for inflation in _NOISE_INFLATIONS:
        estimator.refine_parameters(inflation)
    estimator.search_sway_frequency()
    estimator.refine_parameters(0.0)
    estimator.search_eyelet()
    estimator.search_sway_frequency()
    for step_fraction in _FINAL_STEP_FRACTIONS:
        fit = estimator.refine_parameters(0.0, step_fraction)
    return fit


def _find_initial_guess(episodes: Sequence[CalibrationEpisode], measured_rig: Rig, model: Model) -> Floats:
    """Return the parameters of `model` with the most likely latency and string length from a grid."""
    values, candidates = to_vector(measured_rig, model), []
    for factor, latency in itertools.product(_STRING_FACTORS, (values[LATENCY], *_LATENCIES)):
        candidate = values.copy()
        candidate[[STRING, LATENCY]] = factor * values[STRING], latency
        candidates.append(align_observer(episodes, Hypothesis(clip_to_bounds(candidate)[None], measured_rig, model)))

    def compute_cost(candidate: Floats) -> float:
        hypothesis = Hypothesis(candidate[None], measured_rig, model, _NOISE_INFLATIONS[1])
        return float(FilteredSegment(episodes, hypothesis).compute_costs().sum())

    return min(candidates, key=compute_cost)


class _Estimator:
    def __init__(self, segments: Segments, measured_rig: Rig, model: Model, values: Floats) -> None:
        self._segments, self._rig, self._model = segments, measured_rig, model
        hypothesis = Hypothesis(values[None], measured_rig, model)
        self._values = np.array([align_observer(episodes, hypothesis) for episodes in segments])
        self._prior, self._prior_rows = to_vector(measured_rig, Model()), parameters.build_prior_rows(measured_rig)
        self._sway_variances: Floats | None = np.square(PRIOR_STD[_SEARCHED_SWAY])  # None once the sway is identified
        # (segments, 19): the index of each segment's parameters in the vector of all unknowns
        own_indices = np.arange(len(segments) * len(DRIFT_STD)).reshape(len(segments), -1)
        self._indices = np.hstack([np.tile(np.arange(SHARED_COUNT), (len(segments), 1)), SHARED_COUNT + own_indices])

    def refine_parameters(self, inflation: float, step_fraction: float = 1.0) -> BallFit:
        """Apply one Gauss-Newton step with `inflation` m of additional noise, and refit the noise."""
        filtered = self._filter_segments(self._model, inflation)
        information, gradient = self._build_normal_equations(filtered, [segment.weights for segment in filtered])
        step = step_fraction * self._solve_step(information, gradient)
        self._values = clip_to_bounds(self._values + step[self._indices])
        self._refit_noise(filtered, inflation)
        covariance = np.linalg.inv(information)
        if self._sway_variances is not None:
            covariance[_SEARCHED_SWAY, _SEARCHED_SWAY] = self._sway_variances
        covariances = np.array([covariance[np.ix_(indices, indices)] for indices in self._indices])
        return BallFit(self._model, self._values, covariances, filtered)

    def search_sway_frequency(self) -> None:
        """Compare frequencies by how well their sway, to first order in its amplitude, explains the innovations.

        A weak sway leaves several frequencies plausible. It then keeps the posterior's mean, and is not refined.
        """
        information, gradient = np.zeros((2, len(_SWAY_FREQUENCIES)))
        for episodes, values in zip(self._segments, self._values, strict=True):
            if commanded := [episode for episode in episodes if episode.is_commanded]:
                rows = np.tile(values, (1 + len(_SWAY_FREQUENCIES), 1))
                rows[0, SWAY_COMPLIANCE], rows[1:, SWAY_COMPLIANCE] = 0.0, FINITE_DIFFERENCE_STEP
                rows[1:, SWAY_FREQUENCY] = _SWAY_FREQUENCIES
                system = FilteredSegment(commanded, Hypothesis(rows, self._rig, self._model)).build_normal_equations()
                information, gradient = information + system[0].diagonal(), gradient + system[1]
        if not information.any():
            return
        prior_precision = PRIOR_STD[SWAY_COMPLIANCE] ** -2
        information = information / _SWAY_TEMPERATURE + prior_precision
        gradient = gradient / _SWAY_TEMPERATURE + prior_precision * self._prior[SWAY_COMPLIANCE]
        compliances = gradient / information
        log_prior = np.log(_SWAY_FREQUENCIES) - np.square(_SWAY_FREQUENCIES - _TYPICAL_SWAY_FREQUENCY) / (
            2 * PRIOR_STD[SWAY_FREQUENCY] ** 2
        )
        log_evidence = (compliances * gradient - np.log(information)) / 2 + log_ndtr(gradient / np.sqrt(information))
        probabilities, samples = softmax(log_prior + log_evidence), np.array([_SWAY_FREQUENCIES, compliances.clip(0)])
        means = samples @ probabilities
        variances = np.square(samples - means[:, None]) @ probabilities + (0.0, probabilities @ (1 / information))
        self._sway_variances = variances if variances[0] > (_MAX_SWAY_AMBIGUITY * means[0]) ** 2 else None
        estimate = samples[:, probabilities.argmax()] if self._sway_variances is None else means
        self._values[:, _SEARCHED_SWAY], self._prior[SWAY_FREQUENCY] = estimate, estimate[0]
        self._values = clip_to_bounds(self._values)

    def search_eyelet(self) -> None:
        """Compare the eyelets by their likelihood after one Gauss-Newton step, which adapts the string length."""
        eyelets, prior = np.array(list(_EYELET_PRIOR.items())).T
        candidates = [
            self._filter_segments(attrs.evolve(self._model, rocking=eyelet, rocking_chance=1.0), 0.0)
            for eyelet in eyelets.tolist()
        ]
        # Whether a candidate loses track of the ball is evidence of rocking, but is too erratic to locate the eyelet.
        log_odds, steps = self._compare_candidates(candidates, np.max)
        probabilities = softmax(np.log(prior[1:]) + self._compare_candidates(candidates[1:], np.min)[0])
        chance = float(1 - softmax(np.log(prior) + log_odds)[0])
        step = probabilities @ steps[1:] if chance >= 1 / 2 else steps[0]
        self._values = clip_to_bounds(self._values + step[self._indices])
        mean = float(probabilities @ eyelets[1:])
        deviation = float(np.sqrt(probabilities @ np.square(eyelets[1:] - mean)))
        self._model = attrs.evolve(
            self._model,
            rocking=min(mean, 1.0),
            rocking_chance=chance,
            uncertainty=attrs.evolve(self._model.uncertainty, rocking=deviation),
        )

    def _compare_candidates(
        self, candidates: Sequence[Sequence[FilteredSegment]], combine_weights: Callable[..., Floats]
    ) -> tuple[Floats, Floats]:
        """Return each candidate's tempered log-likelihood after its Gauss-Newton step, and those steps."""
        weights = [combine_weights([part.weights for part in same], axis=0) for same in zip(*candidates, strict=True)]
        costs, steps = [], []
        for filtered in candidates:
            information, gradient = self._build_normal_equations(filtered, weights)
            steps.append(self._solve_step(information, gradient))
            gain = _CORRELATION_FACTOR**2 * steps[-1] @ (2 * gradient - information @ steps[-1])
            costs.append(np.concatenate(weights) @ np.concatenate([part.compute_costs() for part in filtered]) - gain)
        return -np.array(costs) / (2 * _EYELET_TEMPERATURE), np.array(steps)

    def _filter_segments(self, model: Model, inflation: float) -> list[FilteredSegment]:
        return [
            FilteredSegment(
                episodes, Hypothesis(create_variants(values, np.arange(PARAMETER_COUNT)), self._rig, model, inflation)
            )
            for episodes, values in zip(self._segments, self._values, strict=True)
        ]

    def _build_normal_equations(
        self, filtered: Sequence[FilteredSegment], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats]:
        """Priors tie the first segment to the measured rig, and each later segment to its predecessor."""
        values, identity = self._values, np.eye(self._indices.max() + 1)
        drift_rows = np.diff(identity[self._indices[:, SHARED_COUNT:]], axis=0) / DRIFT_STD[:, None]
        prior_rows, string_error = self._prior_rows.copy(), values[0, STRING] - self._prior[STRING]
        prior_rows[STRING, STRING] = 2**0.5 / np.hypot(_STRING_PRIOR_SCALE, string_error)
        jacobian = np.vstack([prior_rows @ identity[self._indices[0]], *drift_rows])
        drifts = np.diff(values[:, SHARED_COUNT:], axis=0) / DRIFT_STD
        errors = np.append(prior_rows @ (self._prior - values[0]), -drifts)
        information, gradient = jacobian.T @ jacobian, jacobian.T @ errors
        for segment, segment_weights, indices in zip(filtered, weights, self._indices, strict=True):
            segment_information, segment_gradient = segment.build_normal_equations(segment_weights)
            information[np.ix_(indices, indices)] += segment_information / _CORRELATION_FACTOR**2
            gradient[indices] += segment_gradient / _CORRELATION_FACTOR**2
        if self._sway_variances is not None:  # decouples the sway, whose step is then 0
            information[SWAY], information[:, SWAY], gradient[SWAY] = 0.0, 0.0, 0.0
            information[SWAY, SWAY] = np.diag(PRIOR_STD[SWAY] ** -2)
        return information, gradient

    def _solve_step(self, information: Floats, gradient: Floats) -> Floats:
        """Return the step of all unknowns, which stays within their bounds and one prior standard deviation."""
        low, high = np.zeros((2, len(gradient)))
        low[self._indices] = np.maximum(parameters.MINIMUM - self._values, -PRIOR_STD)
        high[self._indices] = np.minimum(parameters.MAXIMUM - self._values, PRIOR_STD)
        return solve_bounded_step(information, gradient, low, high)

    def _refit_noise(self, filtered: Sequence[FilteredSegment], inflation: float) -> None:
        """With an `inflation`, the noise includes the error of the predictions, whose covariance is then too large."""
        parts = []
        for segment in filtered:
            axes, innovations = segment.hypothesis.geometry.observer_axes, segment.innovations
            is_undisturbed = segment.weights > 1 / 2
            innovations = innovations[
                is_undisturbed if is_undisturbed.sum() >= _MIN_UNDISTURBED_COUNT else segment.is_free
            ]
            covariances = axes @ innovations["prediction_covariance"] @ axes.T * (not inflation)
            parts.append((innovations["error"] @ axes.T, innovations["velocity"] @ axes.T, covariances))
        errors, velocities, covariances = map(np.concatenate, zip(*parts, strict=True))
        model = self._model
        noise = fit_noise(errors, velocities, covariances, np.array([*model.tracker_noise, model.tracker_jitter]))
        (*deviations, jitter), (*errors_of_deviations, jitter_error) = (
            noise.deviations.tolist(),
            noise.uncertainty.tolist(),
        )
        uncertainty = attrs.evolve(
            model.uncertainty, tracker_noise=tuple(errors_of_deviations), tracker_jitter=jitter_error
        )
        self._model = attrs.evolve(
            model, tracker_noise=tuple(deviations), tracker_jitter=jitter, uncertainty=uncertainty
        )
