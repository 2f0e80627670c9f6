"""Holdout validation of a calibration."""

from collections.abc import Sequence

import attrs
import numpy as np

from application.calibration.fit import Calibration, calibrate
from application.calibration.probe import PROBE_NOTE
from domain.arrays import Floats
from domain.calibration.episode import CalibrationEpisode, Hypothesis
from domain.calibration.parameters import to_vector
from domain.dynamics.rocking import simulate_rocking_swing
from domain.dynamics.worlds import TICK
from domain.errors import InputError
from domain.game.paths import interpolate_path
from domain.game.recording import Recording
from domain.game.rig import Model
from domain.game.rules import Rules

_HOLDOUT_STRIDE = 4  # every n-th episode is held out
_UNCALIBRATED_EXTRA_NOISE = 0.05  # m; otherwise all residuals of the uncalibrated model would be outliers
_CONVERGENCE_TIME, _HORIZON = 0.4, 1.5  # s: of the filter before the first prediction, and of each prediction


@attrs.frozen(eq=False)
class Comparison:
    """Ball positions of one episode: (N, 3) m in the observer's frame. Predictions are NaN outside free swings."""

    episode: int  # 1-based
    times: Floats  # (N,) s
    swings: Floats  # (N,) swing index of each ball measurement
    recorded: Floats
    fitted: Floats
    uncalibrated: Floats


@attrs.frozen(eq=False)
class Validation:
    comparisons: tuple[Comparison, ...]
    left_out: bool  # False if there are too few episodes to hold one out

    def compute_rms_error(self, prediction: str) -> float | None:
        """Return the RMS distance in m between the measurements and the `prediction` "fitted" or "uncalibrated"."""
        distances = [np.linalg.norm(getattr(item, prediction) - item.recorded, axis=1) for item in self.comparisons]
        finite = [distance for episode in distances for distance in episode if np.isfinite(distance)]
        return float(np.sqrt(np.mean(np.square(finite)))) if finite else None


def validate_calibration(
    recordings: Sequence[Recording], rules: Rules, full_fit: Calibration, changes: Sequence[int]
) -> Validation:
    """Refit without the held-out episodes, and predict those. `rules.rig` is the measured rig."""
    # The first recording of each geometry is never held out. Probes are held out only if nothing else can be.
    eligible = [index for index in range(1, len(recordings)) if index not in changes]
    candidates = [index for index in eligible if PROBE_NOTE not in recordings[index].notes] or eligible
    held_out = sorted(candidates[::-_HOLDOUT_STRIDE])
    fit_indices = [index for index in range(len(recordings)) if index not in held_out]
    try:
        fit_changes = [fit_indices.index(change) for change in changes]
        partial_fit = calibrate(
            [recordings[index] for index in fit_indices], rules.rig, rules.model, rules.game, changes=fit_changes
        )
        models = {index: partial_fit.models[np.searchsorted(fit_indices, index) - 1] for index in held_out}
    except InputError:
        models = {}
    comparisons = tuple(
        _compare_prediction(index, recordings[index], rules, model)
        for index, model in (models.items() if models else enumerate(full_fit.models))
    )
    return Validation(comparisons, left_out=bool(models))


def _compare_prediction(index: int, recording: Recording, rules: Rules, model: Model) -> Comparison:
    """Predict each swing in open loop, from the filter's estimate before it."""
    episode, predictions = CalibrationEpisode(recording, rules.rig, model, rules.game), []
    times, swings = episode.samples.times, []
    for candidate, extra_noise in ((model, 0.0), (Model(), _UNCALIBRATED_EXTRA_NOISE)):
        hypothesis = Hypothesis(to_vector(rules.rig, candidate)[None], rules.rig, candidate, extra_noise)
        result, geometry = episode.filter_measurements(hypothesis), hypothesis.geometry
        if candidate is model:
            swings = _list_swings(times, result.innovations["disturbance"])
        knots, positions = geometry.compute_knot_positions(result.cups), np.full((len(times), 3), np.nan)
        eyelet = hypothesis.filter_settings.eyelet, hypothesis.filter_settings.ball_radius
        for first, end in swings:
            ball, tick = result.innovations["estimate"][first - 1].copy(), round(result.ticks[first - 1])
            swing_knots = knots[tick : round(result.ticks[end - 1]) + 2]
            path = simulate_rocking_swing(ball, eyelet, swing_knots, geometry.rig.tether_length, candidate.drag, TICK)
            states = interpolate_path(tick + np.arange(float(len(path))), path, result.ticks[first:end])
            positions[first:end] = geometry.to_observer(states[:, :3])
        predictions.append(positions)
    swing_indices = np.searchsorted([first for first, _ in swings], np.arange(len(times)), side="right")
    return Comparison(index + 1, times, swing_indices.astype(float), episode.samples.values, *predictions)


def _list_swings(times: Floats, disturbances: Floats) -> list[tuple[int, int]]:
    """Return the first and the exclusive end index of each interval in which the ball is predicted."""
    swings, first, free_since = [], None, times[0] if len(times) else 0.0
    for index, (time, disturbance) in enumerate(zip([*times, np.inf], [*disturbances, 1.0], strict=True)):
        if first is not None and (disturbance >= 1 or time - times[first] > _HORIZON):
            swings.append((first, index))
            first = None
        if disturbance >= 1:
            free_since = time
        elif first is None and time - free_since > _CONVERGENCE_TIME:
            first = index
    return swings
