"""The `report` command."""

from pathlib import Path

from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.terminal import open_terminal_session


def report(
    *runs: Path,
    out: Path,
    export: Path | None = None,
    success_threshold: float = 0.95,
    return_threshold: float | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Write one self-contained page that shows and explains a run, or compares several.

    Args:
        runs: The run directories.
        out: The .html file to write.
        export: Also write each figure as SVG and PDF, and the tables as CSV and LaTeX, into this directory.
        success_threshold: Count the training steps until a test reaches this success rate, from 0 to 1.
        return_threshold: Count them until a test reaches this mean return instead.
    """
    with open_terminal_session() as session:
        from entrypoints.jobs import reporting

        reported = reporting.write_report(
            runs,
            out,
            export,
            session,
            success_threshold=success_threshold,
            return_threshold=return_threshold,
            plugin=options.load_plugin(),
        )
    exported = f"\nFigures and tables: {len(reported.exported)} files in {export}" if export else ""
    options.print_result(json_output.serialize_report(reported), f"Report: {reported.report}{exported}")
