"""The `virtual-nao` command."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import InputError, StoppedError
from entrypoints import wiring
from entrypoints.cli.options import NO_OPTIONS, Options, Texts

Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))]


def virtual_nao(
    *,
    learner_port: Port = 9559,
    observer_port: Port = 9560,
    operator: Literal["full", "hands", "none"] = "full",
    fault: Texts = (),
    inject: Texts = (),
    log: Path | None = None,
    speed: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=10))] = 1.0,
    rig: str | None = None,
    seed: int | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Serve the simulator as two NAOqi robots on 127.0.0.1, until Ctrl-C.

    Args:
        learner_port: The learner's TCP port; 0 selects any free port.
        observer_port: The observer's TCP port.
        operator: The scripted operator handles the rig and answers (full), leaves answers to you (hands), or is away.
        fault: SECONDS:FAULT, such as "30:hot 78" or "45:nudge 0.02 0 0". Repeatable.
        inject: Instead of serving, send this fault now to the virtual NAO that runs on these ports.
        log: Append every event to this file, as JSON lines.
        speed: Run faster than real time, and the client with it. For tests: timing means nothing then.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
        seed: Random seed of the sensor noise and the dropped connections.
    """
    settings = resolve(*options.build_layers({"rig_name": rig, "seed": seed}))
    timed_faults = [_parse_timed_fault(text) for text in fault]
    wiring.check_faults([*inject, *(text for _, text in timed_faults)])
    if inject:
        with wiring.open_virtual_remote(learner_port) as remote:
            for text in inject:
                remote.inject_fault(text)
        options.print_result({"injected": inject}, f"Injected: {'; '.join(inject)}.")
        return

    def announce_addresses(addresses: dict[str, str]) -> None:
        flags = " ".join(f"--{role} {address}" for role, address in addresses.items())
        webcam_hint = "For one robot and a rendered webcam, replace --observer by --camera virtual."
        options.print_result(
            addresses, f"Two virtual robots are up. Use them with: --backend nao {flags}\n{webcam_hint}"
        )
        sys.stdout.flush()

    ports = {"learner": learner_port, "observer": observer_port}
    with (
        wiring.configure_logging(),
        wiring.open_virtual_nao(settings, ports, operator, speed, log) as nao,
        _stop_on_signals() as stop,
    ):
        nao.serve(timed_faults, announce_addresses, stop)
        counts = nao.event_log.counts
        summary = f"{counts['command']} moves, {counts['violation']} violations, {counts['contact']} contacts"
        print(f"{summary} of the cup.", file=sys.stderr)


@contextmanager
def _stop_on_signals() -> Iterator[Stop]:
    """Raise StoppedError at the end if SIGINT was received.

    The handler never raises: a KeyboardInterrupt during cleanup can leave a thread running, which blocks the exit.
    """
    stop, received = Stop(), set[int]()

    def handle_signal(number: int, _frame: object) -> None:
        received.add(number)
        stop.request()

    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    previous_handlers = {number: signal.signal(number, handle_signal) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous_handlers.items():  # after a signal the process is exiting already
            signal.signal(number, signal.SIG_IGN if received else handler)
    if signal.SIGINT in received:
        raise StoppedError("Stopped.")


def _parse_timed_fault(text: str) -> tuple[float, str]:
    seconds, _, fault = text.partition(":")
    if not seconds.strip().replace(".", "", 1).isdecimal():
        raise InputError(f'--fault takes SECONDS:FAULT, such as "30:hot 78", not {text!r:.60}.')
    return float(seconds), fault
