"""The `export` command."""

from pathlib import Path

from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options


def export(run: Path, /, *, out: Path, options: Options = NO_OPTIONS) -> None:
    """Write a run's policy as an ONNX model, including its observation normalizer.

    Args:
        run: The run directory, or its policy.pt.
        out: The new .onnx file.
    """
    from entrypoints.jobs import exporting

    exported = exporting.export_policy(run, out, *options.build_layers({}))
    options.print_result(
        json_output.serialize_export(exported),
        f"Wrote {out}: observation (batch, {exported.observations}) to action (batch, {exported.actions}). "
        f"It differs from torch by at most {exported.largest_difference:.1e}.",
    )
