"""Python API of the `study` command."""

from pathlib import Path

from application.settings.presets import Table
from application.studies import study
from entrypoints import wiring
from entrypoints.jobs.run_executor import JobRunExecutor
from entrypoints.jobs.session import Session
from entrypoints.wiring.studies import create_study_ports


def run_study(
    file: Path, *changes: Table, out: Path, jobs: int | None = None, session: Session | None = None
) -> study.StudyOutput:
    """Run or resume the study in `file` with `jobs` workers, and write its runs and results under `out`."""
    session = session or Session()
    ports = create_study_ports(out, file.stem, jobs, JobRunExecutor(), session.progress, session.stop)
    return study.run_study(str(file), wiring.read_settings(file), changes, ports)
