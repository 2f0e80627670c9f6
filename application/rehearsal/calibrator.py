"""The calibration port of a rehearsal, and its implementation."""

from collections.abc import Sequence
from typing import Protocol

import attrs
import structlog

from application.calibration.changes import find_changes
from application.calibration.drift import drifted
from application.calibration.fit import calibrate
from application.settings.schema import Settings
from domain.game.recording import Recording
from domain.game.rig import Model
from domain.game.rules import Rules

_log = structlog.get_logger()

_LOGGED_PARAMETERS = ("string_length", "tracker_latency", "command_delay", "rocking_chance")


class Calibrator(Protocol):
    def fit_models(self, recordings: Sequence[Recording], settings: Settings) -> Sequence[Model]:
        """Return one model per recording, starting from `settings.model`. Raise `InputError` if no model fits."""

    def list_unexplained(self) -> Sequence[str]:
        """Return a sentence for each kind of residual that the latest fit does not account for."""

    def has_drifted(self, recordings: Sequence[Recording], rules: Rules) -> bool:
        """Return whether the newest of `recordings` disagree with `rules`."""


class RigCalibrator:
    """Fits a separate geometry to each interval between movements of the observer or the cup."""

    def __init__(self) -> None:
        self._unexplained: Sequence[str] = ()

    def fit_models(self, recordings: Sequence[Recording], settings: Settings) -> Sequence[Model]:
        fit = calibrate(recordings, settings.rig, settings.model, settings.game)
        if changes := find_changes(recordings, attrs.evolve(settings, model=fit.model).rules):
            fit = calibrate(recordings, settings.rig, fit.model, settings.game, changes=changes)
        parameters = {name: round(getattr(fit.model, name), 4) for name in _LOGGED_PARAMETERS}
        _log.info("calibrated", **parameters, moves_of_the_rig=len(changes), unsettled=list(fit.unsettled))
        self._unexplained = fit.unexplained
        return fit.models

    def list_unexplained(self) -> Sequence[str]:
        return self._unexplained

    def has_drifted(self, recordings: Sequence[Recording], rules: Rules) -> bool:
        return drifted(recordings, rules)
