"""Python API of `demos`."""

from pathlib import Path

from application import demonstration_inspection
from application.demonstration_inspection import GameFileSummary, TaskFileSummary
from application.plugins.validation import reject_plugin_errors, validate_game_functions
from application.settings.schema import Settings
from entrypoints.wiring.datasets import DemonstrationFileWriter, create_importer

__all__ = ["GameFileSummary", "TaskFileSummary", "inspect_file"]


def inspect_file(file: Path, settings: Settings, out: Path | None = None) -> GameFileSummary | TaskFileSummary:
    """Validate and summarize the demonstrations in `file`, and convert them to `out` if it is given."""
    validate_game_functions(settings)
    with reject_plugin_errors():  # the episodes are derived before `out` is written
        return demonstration_inspection.inspect_file(file, out, create_importer(settings), DemonstrationFileWriter())
