"""Python API of `export`."""

from pathlib import Path

from application.export import ExportOutput
from application.settings.presets import Table
from entrypoints.jobs.evaluation import load_policy_and_settings
from entrypoints.wiring.exports import create_exporter


def export_policy(run: Path, out: Path, *changes: Table) -> ExportOutput:
    """Write the policy of `run` to the new ONNX file `out`. `changes` override the run's settings."""
    exporter = create_exporter(lambda path: load_policy_and_settings(path, *changes, needs_plugin=False))
    return exporter.export_policy(run, out)
