"""Dispatches a command, and maps its exceptions to an error message and an exit status."""

import errno
import os
import sys
import traceback
from collections.abc import Callable, Sequence

import cyclopts

from domain.errors import InputError, NaocupError, StoppedError
from entrypoints import wiring
from entrypoints.cli.calibrate import calibrate
from entrypoints.cli.camera import camera
from entrypoints.cli.demos import demos
from entrypoints.cli.evaluate import evaluate
from entrypoints.cli.export import export
from entrypoints.cli.play import play
from entrypoints.cli.probe import probe
from entrypoints.cli.record import record
from entrypoints.cli.report import report
from entrypoints.cli.robots import doctor, rest
from entrypoints.cli.runs import runs
from entrypoints.cli.setup import setup
from entrypoints.cli.study import study
from entrypoints.cli.train import resume, train
from entrypoints.cli.tune import tune
from entrypoints.cli.ui import ui
from entrypoints.cli.virtual_nao import virtual_nao

EXIT_FAILURE, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130

app = cyclopts.App(
    name="naocup",
    help="A NAO robot learns Ball-in-a-Cup from a few demonstrations and its own trials.",
    help_format="plaintext",
    default_parameter=cyclopts.Parameter(negative=()),
    result_action="return_value",
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    train,
    resume,
    evaluate,
    play,
    record,
    demos,
    doctor,
    rest,
    setup,
    camera,
    probe,
    calibrate,
    tune,
    study,
    runs,
    report,
    export,
    ui,
    virtual_nao,
)
for _index, _command in enumerate(_COMMANDS):
    if isinstance(_command, cyclopts.App):  # a group of subcommands
        _command.sort_key = _index
        app.command(_command)
    else:
        app.command(_command, sort_key=_index)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle BLAS threads busy-wait, and the matrices are small
    with wiring.tolerate_closed_streams():
        try:
            app(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
        except (Exception, KeyboardInterrupt) as error:
            if "--debug" in arguments:
                traceback.print_exc()
            message, status = _explain_error(error)
            print(message, *getattr(error, "__notes__", ()), file=sys.stderr)
            return status
    return 0


def _explain_error(error: BaseException) -> tuple[str, int]:
    match error:
        case KeyboardInterrupt() | StoppedError():
            return str(error) or "Stopped.", EXIT_INTERRUPTED
        case InputError() | cyclopts.CycloptsError():
            return f"Error: {error}", EXIT_BAD_INPUT
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return "Error: the disk is full. Free some space.", EXIT_FAILURE
        case NaocupError() | OSError():
            return f"Error: {error}", EXIT_FAILURE
        case _:
            return f"Error: an unexpected {type(error).__name__}: {error}. Add --debug to see where.", EXIT_FAILURE
