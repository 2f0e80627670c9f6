"""The `calibrate` use case: fit `[model]` to recorded episodes, validate the fit, and write it as a settings file."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import attrs

from application.calibration.changes import find_changes
from application.calibration.fit import Calibration, calibrate
from application.calibration.selection import MAX_RECORDINGS, select_recordings
from application.calibration.validation import Validation, validate_calibration
from application.config_output import ConfigOutput
from application.settings.layers import resolve, revise_settings
from application.settings.presets import Table
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.errors import InputError
from domain.game.recording import Recording
from domain.game.rig import Model, Rig
from domain.game.rules import Rules
from domain.game.settings import GameSettings
from domain.ports import Progress

_STAGE_COUNT = 3


class RecordingSource(Protocol):
    @property
    def path(self) -> Path: ...

    def read_recordings(self, max_count: int) -> tuple[Table | None, list[Recording]]:
        """Return the stored settings (None for an episode file) and the recordings, oldest first.

        Only the newest `max_count` demonstrations and `max_count` played episodes are required.
        """


@attrs.frozen(eq=False)
class CalibrationOutput:
    file: Path
    plot: Path
    episodes: int  # number of episodes in the fit
    changes: list[int]  # 1-based indices, among those episodes, before which the observer or the mount moved
    calibration: Calibration
    validation: Validation
    origin: str  # of all episodes in the fit
    other_origin_count: int  # excluded episodes
    other_rig_count: int


def calibrate_from_source(
    source: RecordingSource,
    layers: Sequence[Table],
    output: ConfigOutput,
    plot_predictions: Callable[[Validation], bytes],
    progress: Progress,
    stop: Stop,
) -> CalibrationOutput:
    """Fit the newest episodes of one origin and one rig. `layers` override the settings stored in `source`."""
    output.check_writable()
    stored_table, recordings = source.read_recordings(MAX_RECORDINGS)
    if stored_table is None:
        settings = resolve(*layers)
    else:
        stored = resolve(stored_table)
        # No backend is opened, so a stored MODULE:FACTORY needs no confirmation by `--backend`.
        settings = revise_settings(stored, {"backend": stored.backend}, *layers)
    if not recordings:
        raise InputError(f"{source.path} contains no episodes. Record some before calibrating.")
    selection = select_recordings(recordings)
    rig, prior, game, recordings = settings.rig, settings.model, settings.game, selection.recordings

    def begin_stage(index: int, description: str) -> None:
        stop.check()
        progress.show("Calibrating", index, _STAGE_COUNT, description)

    begin_stage(0, "fitting")
    recordings, calibration = _drop_older_rigs(recordings, calibrate(recordings, rig, prior, game))
    begin_stage(1, "looking for drift")
    fitted_rules = Rules(game, rig=calibration.model.apply_to_rig(rig), model=calibration.model)
    if changes := find_changes(recordings, fitted_rules):
        calibration = calibrate(recordings, rig, prior, game, changes=changes)
        changes = [change - calibration.first_index for change in changes if change > calibration.first_index]
        recordings, calibration = _drop_older_rigs(recordings, calibration)
    begin_stage(2, "predicting")
    validation = validate_calibration(recordings, Rules(game, rig=rig, model=prior), calibration, changes)
    begin_stage(_STAGE_COUNT, "")

    origin = recordings[0].origin
    comment = f"Fitted by `naocup calibrate` to {len(recordings)} {origin} episodes. Pass it as --config."
    if calibration.unsettled:
        comment += f"\nThey do not settle {', '.join(calibration.unsettled)}."
    return CalibrationOutput(
        file=output.path,
        plot=output.write_config(_build_config(calibration.model, rig, game), comment, plot_predictions(validation)),
        episodes=len(recordings),
        changes=[change + 1 for change in changes],
        calibration=calibration,
        validation=validation,
        origin=origin,
        other_origin_count=selection.other_origin_count,
        other_rig_count=selection.other_rig_count + len(selection.recordings) - len(recordings),
    )


def _drop_older_rigs(recordings: list[Recording], calibration: Calibration) -> tuple[list[Recording], Calibration]:
    first_index = calibration.first_index
    return recordings[first_index:], attrs.evolve(calibration, models=calibration.models[first_index:], first_index=0)


def _build_config(model: Model, rig: Rig, game: GameSettings) -> Table:
    """Return `[model]`, plus `[rig]` and `[game.arm]` where they differ from the defaults."""
    table = {"model": unstructure_settings(model)}
    if rig != Rig():
        table["rig"] = unstructure_settings(rig)
    if game.arm != GameSettings().arm:
        table["game"] = {"arm": unstructure_settings(game.arm)}
    return table
