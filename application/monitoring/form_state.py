"""The values of the web UI's forms. They are shared by all tabs, and stored across restarts."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import attrs

from application.monitoring.target import ExecutionTarget
from application.settings.layers import merge_tables, nest_value, resolve
from application.settings.presets import Table
from application.settings.tables import flatten_table
from domain.game.recording import ORIGINS


@attrs.define
class FormState:
    """An empty or zero value selects the default of its control."""

    step: str = ""  # the step that a new tab shows
    origin: str = attrs.field(default="simulated", validator=attrs.validators.in_(ORIGINS))
    rig_name: str = ""
    configs: tuple[str, ...] = ()  # settings file names, lowest priority first
    learner: str = ""
    observer: str = ""
    camera_source: str = ""
    camera_color: str = ""
    board_position: str = ""
    board_square: str = ""
    measurements: dict[str, str] = attrs.field(factory=dict)  # as typed, by field of `Measurements`
    teacher: str = ""
    record_name: str = ""
    record_count: int = 0
    demos: str = ""
    preset: str = ""
    training_length: str = ""
    run_name: str = ""
    run: str = ""  # name of the run to watch, evaluate and export
    evaluation_episodes: int = 0
    compared: tuple[str, ...] = ()
    calibration_source: str = ""
    tuning_name: str = ""
    tuning_preset: str = ""
    tuning_trials: int = 0
    tuning_seeds: int = 0
    study: str = ""

    def apply_base_layers(self, base_layers: Sequence[Table]) -> None:
        """Replace the stored addresses with those that the command line gives."""
        nao = resolve(*base_layers, {"backend": "sim"}).nao
        self.learner, self.observer = nao.learner or self.learner, nao.observer or self.observer

    def get_option[Value](self, field: str, options: Collection[Value]) -> Value:
        """Return the value of `field`, or the first of `options` while it is not among them. The field is kept."""
        value: Value = getattr(self, field)
        return value if value in options else next(iter(options))

    def select_output(self, path: Path) -> None:
        """Use the file that a job has written in the following jobs."""
        if path.suffix == ".toml":  # it contains the whole rig, which replaces a named one
            self.configs, self.rig_name = tuple(dict.fromkeys((*self.configs, path.name))), ""
        else:
            self.demos = path.name

    def build_target(self, base_layers: Sequence[Table], read_table: Callable[[Path], Table]) -> ExecutionTarget:
        """Raise `InputError` if a settings file is unreadable."""
        values = {
            "rig_name": self.rig_name,
            "nao.camera.source": self.camera_source.strip(),
            "nao.camera.color": self.camera_color,
        }
        layers = (
            *base_layers,
            *(read_table(Path(name)) for name in self.configs),
            *(nest_value(key, value) for key, value in values.items() if value),
        )
        addresses = (self.learner.strip(), self.observer.strip()) if self.origin == "real" else ("", "")
        is_unattended = bool(flatten_table(merge_tables(base_layers)).get("nao.unattended"))
        return ExecutionTarget(self.origin, layers, *addresses, is_unattended)
