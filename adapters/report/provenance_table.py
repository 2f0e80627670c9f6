"""The table of the code, libraries and demonstrations that trained each run."""

from collections.abc import Iterable, Sequence

from adapters.report.figure import ReportFigure
from application.reporting.history import RunProvenance

_COLUMNS = ("run", "record", "naocup_version", "commit", "source_sha256", "libraries", "demonstrations_sha256")


def build_provenance_table(origin: str, runs: Iterable[tuple[str, Sequence[RunProvenance]]]) -> ReportFigure:
    """Return one row per record of each named run."""
    rows = [
        (
            *(name, number, record.version, record.commit, record.source_digest),
            *(format_libraries(record), record.demonstrations_digest),
        )
        for name, records in runs
        for number, record in enumerate(records, 1)
    ]
    return ReportFigure("provenance", origin, "", "", None, _COLUMNS, rows)


def format_libraries(record: RunProvenance) -> str:
    return ", ".join(f"{name} {version}" for name, version in record.libraries.items())
