"""Builds the ports of the `setup` and `calibrate` use cases."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from adapters.report.rig_figures import draw_rig, plot_predictions
from adapters.storage.episode_files import read_recordings
from adapters.storage.rig_files import check_outputs, read_run, write_config
from adapters.storage.settings_file import RUN_SETTINGS
from application.settings.presets import Table
from domain.errors import InputError
from domain.game.recording import Recording

__all__ = ["ConfigFile", "RecordingPath", "check_outputs", "draw_rig", "plot_predictions"]


@attrs.frozen
class ConfigFile:
    """Implements `ConfigOutput`. No path in `input_paths` is overwritten."""

    path: Path
    input_paths: Sequence[Path]
    overwrite: bool
    figure_suffix: str = ".png"

    def check_writable(self) -> None:
        check_outputs(self.path, self.input_paths, overwrite=self.overwrite, beside=self.figure_suffix)

    def write_config(self, table: Table, comment: str, figure: bytes) -> Path:
        return write_config(self.path, table, comment, figure, self.figure_suffix, overwrite=self.overwrite)


@attrs.frozen
class RecordingPath:
    """Implements `RecordingSource` for an episode file or a run directory, followed by further episode files."""

    path: Path
    later_files: Sequence[Path] = ()

    def list_input_paths(self) -> list[Path]:
        return [self.path, self.path / RUN_SETTINGS, *self.later_files]

    def read_recordings(self, max_count: int) -> tuple[Table | None, list[Recording]]:
        resolved_paths = [path.resolve() for path in (self.path, *self.later_files)]
        if len(set(resolved_paths)) < len(resolved_paths):
            raise InputError("A source is named twice, so its episodes would count twice.")
        later = [recording for path in self.later_files for recording in read_recordings(path)]
        if not self.path.is_dir():
            return None, [*read_recordings(self.path), *later]
        stored_settings, demonstrations, episodes = read_run(self.path, max_count)
        return stored_settings, [*demonstrations, *episodes, *later]
