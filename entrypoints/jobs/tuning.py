"""Python API of the `tune` command."""

import functools
from collections.abc import Sequence
from pathlib import Path

from application.settings.presets import Table
from application.tuning import tune
from entrypoints.jobs.recording import load_demonstrations
from entrypoints.jobs.run_executor import JobRunExecutor
from entrypoints.jobs.session import Session
from entrypoints.wiring.tuning import create_tuning_ports


def tune_settings(
    out: Path, request: tune.TuningRequest, *layers: Table, inputs: Sequence[Path] = (), session: Session | None = None
) -> tune.TuningOutput:
    """Start, join or resume the study that belongs to `out`. No path in `inputs` is overwritten."""
    session = session or Session()
    load = functools.partial(load_demonstrations, session=session)
    ports = create_tuning_ports(out, request, inputs, JobRunExecutor(), load, session.progress, session.stop)
    return tune.tune_settings(request, layers, ports)
