"""Python API of the `probe` and `calibrate` commands."""

import functools
from collections.abc import Sequence
from pathlib import Path

from application.calibration.calibrate import CalibrationOutput, calibrate_from_source
from application.calibration.probe_recording import ProbeCounts, record_probes
from application.settings.presets import Table
from application.settings.schema import Settings
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.wiring import rigs


def probe_to_file(settings: Settings, episodes: int, out: Path, session: Session | None = None) -> ProbeCounts:
    """Play `episodes` probes on the backend of `settings`, and append them to the episode file `out`."""
    session = session or Session()
    backend = wiring.create_backend(settings, session.channel)
    open_sink = functools.partial(wiring.open_episode_file, out, settings)
    return record_probes(settings, backend, episodes, open_sink, session.progress, session.stop)


def calibrate_from_file(
    source: Path,
    out: Path,
    *layers: Table,
    later_files: Sequence[Path] = (),
    inputs: Sequence[Path] = (),
    overwrite: bool = False,
    session: Session | None = None,
) -> CalibrationOutput:
    """Calibrate from the episode file or run directory `source`, followed by the episode files `later_files`.

    None of those, and no path in `inputs`, is overwritten.
    """
    session, recordings = session or Session(), rigs.RecordingPath(source, later_files)
    output = rigs.ConfigFile(out, [*recordings.list_input_paths(), *inputs], overwrite)
    return calibrate_from_source(recordings, layers, output, rigs.plot_predictions, session.progress, session.stop)
