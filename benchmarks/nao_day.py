"""Run a lab day on the virtual NAO with the far mount: setup, doctor, record, train and evaluate.

Run: python -m benchmarks.nao_day DIRECTORY, on an idle machine. The robots run on a manual clock, without qi. The
operator's time is that clock's, with every cooling pause, plus the real computing time between robot sessions.
"""

import argparse
import io
import json
import re
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from application.setup import compute_measurements
from application.setup_measurements import format_flag
from benchmarks.manual_lab import open_manual_lab
from benchmarks.nao_rehearsal import create_remounted_rig
from domain.game.rig import Rig
from entrypoints.cli.main import main as run_cli
from tests.support.lockstep import LockstepNao

_RULER_RESOLUTION = 0.5  # cm
_MEASUREMENT_NAMES = ("cup_height_cm", "base_cm", "rim_cm", "knot_cm")
_OBSERVER_SETTING = re.compile(r"(observer_\w+) = (-?\d+(?:\.\d+)?)")
_MOUNT_KEYS = ("cup_base", "cup_axis", "knot_angle_deg")


def run_command(directory: Path, *arguments: object, may_fail: bool = False) -> dict[str, Any]:
    """Run a command in this process, and return its JSON result. Its messages go to `directory`/messages.txt."""
    output, log_path = io.StringIO(), directory / "messages.txt"
    with log_path.open("a", encoding="utf-8") as log, redirect_stderr(log), redirect_stdout(output):
        status = run_cli([*map(str, arguments), "--json"])
    if status and not (may_fail and output.getvalue()):
        sys.exit(f"{arguments[0]} failed:\n{output.getvalue()}{log_path.read_text(encoding='utf-8')[-2000:]}")
    result: dict[str, Any] = json.loads(output.getvalue())
    return result


def iterate_measurement_flags(rig: Rig) -> Iterator[object]:
    measurements = compute_measurements(rig)
    for name in _MEASUREMENT_NAMES:
        yield format_flag(name)
        yield from (np.round(np.atleast_1d(getattr(measurements, name)) / _RULER_RESOLUTION) * _RULER_RESOLUTION)


def iterate_assignments(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from iterate_assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={json.dumps(value)}"


def measure_motor_times(server: LockstepNao) -> np.ndarray:
    """Return the seconds so far (3,): in all, with the learner's motors on, and in cooling pauses."""
    motor_time = cooling_time = previous_time = 0.0
    is_on = is_cooling = False
    for event in server.read_events("motors", "said"):
        elapsed_time, previous_time = event["time"] - previous_time, event["time"]
        motor_time, cooling_time = motor_time + is_on * elapsed_time, cooling_time + is_cooling * elapsed_time
        if event["event"] == "said":
            is_cooling = is_cooling or "has cooled" in event["text"]
        elif event["text"] == "learner":
            is_on, is_cooling = event["on"], False
    return np.array([server.clock.now(), motor_time, cooling_time])


def format_times(name: str, seconds: np.ndarray) -> str:
    total, motors_on, cooling = seconds / 60
    return f"{name:9}{total:6.1f} min, of which {motors_on:5.1f} with the motors on and {cooling:5.1f} cooling"


def run_day(directory: Path, demonstration_count: int, episode_count: int, training_flags: list[str]) -> None:
    rig, config, demos, run = create_remounted_rig(), directory / "rig.toml", directory / "demos.csv", directory / "run"
    start_time = time.monotonic()
    run_command(directory, "setup", "--out", config, *iterate_measurement_flags(rig))
    totals = np.array([time.monotonic() - start_time, 0.0, 0.0])
    print(format_times("setup", totals), flush=True)
    world = {
        **tomllib.loads(config.read_text(encoding="utf-8")),
        "sim": {key: getattr(rig, key) for key in _MOUNT_KEYS},
    }
    with open_manual_lab(directory, *iterate_assignments(world)) as server:
        flags = [*server.flags, f"--config={config}"]

        def run_timed(*arguments: object, may_fail: bool = False) -> dict[str, Any]:
            before = measure_motor_times(server)
            result = run_command(directory, *arguments, may_fail=may_fail)
            totals[:] += (times := measure_motor_times(server) - before)
            print(format_times(str(arguments[0]), times), flush=True)
            return result

        def run_doctor() -> list[str]:
            """Print the failed checks, and return the flags for the observer's pose, if one of them asks for it."""
            checks = run_timed("doctor", "--move", *flags, may_fail=True)["checks"]
            failures = "".join(f"  FAIL {check['name']}: {check['detail']}\n" for check in checks if not check["ok"])
            print(failures, end="")
            return [f"--set=rig.{key}={value}" for key, value in _OBSERVER_SETTING.findall(failures)]

        if observer_flags := run_doctor():
            flags += observer_flags
            run_doctor()
        run_timed("record", "--backend=nao", *flags, f"--episodes={demonstration_count}", "--out", demos)
        training = run_timed("train", "--backend=nao", *flags, "--demos", demos, "--run", run, *training_flags)
        evaluation = run_timed("evaluate", run, "--backend=nao", *server.flags, f"--episodes={episode_count}")
        print(format_times("The day", totals))
        catch_count = round(evaluation["success_rate"] * evaluation["episodes"])
        print(f"Trained with {training['episodes']} robot episodes. Caught {catch_count} of {evaluation['episodes']}.")
        print(server.summarize_violations())
    print(f"This benchmark took {time.monotonic() - start_time:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a new directory for the rig, the run and the logs")
    parser.add_argument("--demonstrations", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=50, help="of `evaluate`")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of `train`")
    options = parser.parse_args()
    if options.directory.exists():
        parser.error(f"{options.directory} exists already.")
    options.directory.mkdir(parents=True)
    run_day(options.directory, options.demonstrations, options.episodes, [f"--set={text}" for text in options.set])


if __name__ == "__main__":
    main()
