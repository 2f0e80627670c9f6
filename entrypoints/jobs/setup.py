"""Python API of the `setup` command."""

import functools
from collections.abc import Sequence
from pathlib import Path

from application import setup
from application.record import record_demonstrations
from application.settings.schema import Settings
from application.setup_measurements import Measurements
from application.stop import Stop
from domain.game.recording import Recording
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.wiring import rigs


def set_up_rig(
    measurements: Measurements,
    settings: Settings,
    out: Path,
    *,
    inputs: Sequence[Path] = (),
    overwrite: bool = False,
    session: Session | None = None,
) -> setup.SetupOutput:
    """Write `measurements` to `out`, with defaults from `settings.rig`. No path in `inputs` is overwritten."""
    record_catch = functools.partial(_record_simulated_catch, (session or Session()).stop)
    output = rigs.ConfigFile(out, inputs, overwrite)
    return setup.set_up_rig(measurements, settings.rig, settings.game, record_catch, rigs.draw_rig, output)


def try_in_simulation(settings: Settings, session: Session) -> None:
    """Raise `InputError` unless the simulated teacher makes a catch under `settings`."""
    setup.check_teacher_catches(settings, functools.partial(_record_simulated_catch, session.stop))


def _record_simulated_catch(stop: Stop, settings: Settings) -> Recording:
    with wiring.open_simulated_teacher(settings, settings.seed) as (hardware, teacher):
        return next(record_demonstrations(hardware, teacher, settings.rules, 1, Session().progress, stop))
