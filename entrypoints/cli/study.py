"""The `study` command."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from domain.errors import RunError
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Count, Options
from entrypoints.cli.tables import format_table
from entrypoints.cli.terminal import open_terminal_session

if TYPE_CHECKING:
    from application.reporting.comparison import Comparison
    from application.studies.results import Summary
    from domain.explanation.intervals import Estimate

_HEADINGS = ("", "Runs", "Whole training", "End of training", "Evaluated return", "Evaluated success")


def study(
    file: Path, /, *, out: Path = Path("runs/studies"), jobs: Count | None = None, options: Options = NO_OPTIONS
) -> None:
    """Train a grid of settings over seeds, and draw the results. Repeat the command to resume after a stop.

    Args:
        file: A study's .toml file. The directory studies/ has examples.
        out: The directory for the runs, which studies share, and for each study's figures and tables.
        jobs: Number of parallel runs. By default, one for each core.
    """
    changes = options.build_layers({})
    with open_terminal_session() as session:
        from entrypoints.jobs import studying

        output = studying.run_study(file, *changes, out=out, jobs=jobs, session=session)
    lines = [
        *_format_summaries(output.summaries),
        *_format_comparison(output.comparison),
        f"{output.runs} runs are finished, {output.reused} of them from before.",
        *map(str, output.files),
    ]
    options.print_result(json_output.serialize_study(output), "\n".join(lines))
    if output.failures:
        reasons = "".join(f"\n{run}: {reason}" for run, reason in output.failures.items())
        raise RunError(f"These runs failed, and the results leave them out:{reasons}")


def _format_summaries(summaries: Sequence[Summary]) -> list[str]:
    from application.reporting.comparison_tables import join_labels

    def format_cell(estimate: Estimate | None, format_spec: str) -> str:
        if estimate is None:
            return "-"
        mean, low, high = (format(value, format_spec) for value in estimate)
        return mean if math.isnan(estimate.low) else f"{mean} ({low} to {high})"

    rows = [
        (
            join_labels(summary.panel, summary.variant),
            str(summary.runs),
            *(format_cell(estimate, ".4g") for estimate in (summary.whole_training, summary.end_of_training)),
            *(format_cell(summary.evaluated_return, ".4g"), format_cell(summary.evaluated_success, ".0%")),
        )
        for summary in summaries
    ]
    return [*format_table([_HEADINGS, *rows]), "Means over the seeds, with their 95 % intervals.", ""]


def _format_comparison(comparison: Comparison) -> Iterator[str]:
    from application.reporting.comparison_tables import tabulate_aggregates, tabulate_improvements

    for table in (tabulate_aggregates(comparison), tabulate_improvements(comparison)):
        if rows := [[*row.labels, *(" ".join(filter(None, cell)) for cell in row.cells)] for row in table.rows]:
            yield from (*format_table([table.headings, *rows]), table.note, "")
