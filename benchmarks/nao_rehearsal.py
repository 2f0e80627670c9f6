"""Run a rehearsal on the virtual NAO in real time, with a remounted cup and a displaced observer.

Run: python -m benchmarks.nao_rehearsal DIRECTORY. Demonstrations in DIRECTORY are reused.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from application.setup import compute_measurements
from application.setup_measurements import format_flag
from domain.game.geometry import compute_axis_and_knot_angle, compute_cup_rotation
from domain.game.rig import Rig
from tests.support.virtual_nao_server import ENVIRONMENT, NAOCUP, VirtualNaoProcess

CUP_OFFSET = 0.04 * np.array([2, 1, 2]) / 3  # m
CUP_ROTATION_DEG = 30 * np.array([2, 1, -2]) / 3
DISPLACEMENT_FAULT, DISPLACEMENT_EPISODE = "nudge 0 0.03 0", 4  # robot episodes: two probes and two tries


def create_remounted_rig() -> Rig:
    standard = Rig()
    rotation = Rotation.from_rotvec(CUP_ROTATION_DEG, degrees=True).as_matrix()
    axis, knot_angle = compute_axis_and_knot_angle(
        rotation @ compute_cup_rotation(standard.cup_axis, standard.knot_angle_deg)
    )
    return Rig(cup_base=tuple((standard.cup_base + CUP_OFFSET).tolist()), cup_axis=axis, knot_angle_deg=knot_angle)


def run_naocup(*arguments: object) -> dict[str, Any]:
    start_time, command = time.monotonic(), [*NAOCUP, *map(str, arguments), "--json"]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=ENVIRONMENT)
    if process.returncode:
        sys.exit(f"{arguments[0]} failed:\n{process.stdout}{process.stderr[-2000:]}")
    result: dict[str, Any] = json.loads(process.stdout)
    summary = {key: value for key, value in result.items() if key not in ("checks", "attempts")}
    print(f"{arguments[0]} took {time.monotonic() - start_time:.0f} s: {summary}", flush=True)
    return result


@contextmanager
def skip_cooling_pauses(server: VirtualNaoProcess) -> Iterator[None]:
    """Reset the joint temperatures at each cooling pause. The pauses would add an hour and no step."""
    done = threading.Event()

    def cool_joints() -> None:
        pause_count = 0
        while not done.wait(2.0):
            if (
                announcement_count := sum("has cooled" in event["text"] for event in server.read_events("said"))
            ) > pause_count:
                pause_count = announcement_count
                server.inject_fault("mend")

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(cool_joints)
        try:
            yield
        finally:
            done.set()
        future.result()


def read_log_entries(run: Path, event: str) -> list[dict]:
    log = run / "log.jsonl"
    lines = log.read_text(encoding="utf-8").splitlines(keepends=True) if log.exists() else []
    return [entry for line in lines if line.endswith("\n") and (entry := json.loads(line))["event"] == event]


def main(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    rig, config, demos, run = create_remounted_rig(), directory / "rig.toml", directory / "demos.csv", directory / "run"
    measurements = compute_measurements(rig)
    measurement_flags = [
        word for name in ("base_cm", "rim_cm", "knot_cm") for word in (format_flag(name), *getattr(measurements, name))
    ]
    run_naocup("setup", "--out", config, "--overwrite", *measurement_flags)
    simulator_flags = [
        f"--set=sim.{key}={json.dumps(getattr(rig, key))}" for key in ("cup_base", "cup_axis", "knot_angle_deg")
    ]
    with (
        closing(VirtualNaoProcess(directory, f"--config={config}", *simulator_flags)) as server,
        skip_cooling_pauses(server),
    ):
        robot_flags = ["--backend=nao", *server.flags, f"--config={config}"]
        run_naocup("record", *robot_flags, "--episodes=10", "--out", demos)
        with ThreadPoolExecutor(1) as executor:
            training = executor.submit(run_naocup, "train", *robot_flags, "--demos", demos, "--run", run)
            while len(read_log_entries(run, "robot episode")) < DISPLACEMENT_EPISODE and not training.done():
                time.sleep(0.5)
            server.inject_fault(DISPLACEMENT_FAULT)
            training.result()
        print(server.summarize_violations())
    outcomes = [
        entry["kind"] if entry["kind"] != "test" else entry["caught"]
        for entry in read_log_entries(run, "robot episode")
    ]
    detection_episodes = [entry["episode"] for entry in read_log_entries(run, "the observer or the cup has moved")]
    print(f"Episodes: {outcomes}. Displaced after episode {DISPLACEMENT_EPISODE}, detected after {detection_episodes}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
