"""Measures the web UI's overhead on training and on the control loop, the Stop latency, and the report time.

python -m benchmarks.page_speed RUN [PART...], where RUN has 5,000 episodes or more. Parts: report, training, robot.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from entrypoints import wiring
from tests.support import web_ui_browser
from tests.support.virtual_nao_server import ENVIRONMENT, NAOCUP

_MAX_STEP_DELAY = 0.005  # s
_TIMED_STEP_COUNT = 80
_HALT_TOLERANCE = np.radians(0.5)
_OBSERVATION_TIME = 1.5  # s after Stop; shorter than the countdown before parking


def measure_report(run: Path, directory: Path) -> None:
    episodes, seconds = len(wiring.open_archive(run).read_history().episodes), []
    for _ in range(2):
        start_time = time.perf_counter()
        _run_command(directory, "report", str(run.resolve()), "--out=report.html")
        seconds.append(time.perf_counter() - start_time)
    size = (directory / "report.html").stat().st_size / 1e6
    print(f"A report on {episodes:,} episodes: {max(seconds):.1f} s for the whole command at worst, {size:.1f} MB")


def measure_training(directory: Path, steps: int) -> None:
    """Time one run in the order terminal, page, page, terminal, which cancels linear drift."""
    settings = (f"--set=training.steps={steps}", "--set=training.film=false")
    _run_command(directory, "train", "--run=alone-1", *settings)
    with web_ui_browser.serve_web_ui(directory, *settings) as server, web_ui_browser.launch_chromium() as browser:
        client = web_ui_browser.WebUiClient(browser, server.url)
        client.select_step("Train")
        for _ in range(2):
            client.click_button("Train")
            expect(client.page.get_by_role("status")).to_have_text("Training")
            assert "trained for" in client.read_outcome()
    _run_command(directory, "train", "--run=alone-2", *settings)
    terminal_runs, page_runs = sorted(directory.glob("alone-*")), sorted(directory.glob("runs/*"))
    terminal_seconds, page_seconds = (
        [_read_training_seconds(run) for run in runs] for runs in (terminal_runs, page_runs)
    )
    are_identical = len({(run / "updates.csv").read_bytes() for run in terminal_runs + page_runs}) == 1
    slowdown = statistics.fmean(page_seconds) / statistics.fmean(terminal_seconds) - 1
    print(f"Training {steps:,} steps: {terminal_seconds} s alone, {page_seconds} s with the page open: {slowdown:+.1%}")
    print(f"  The four runs' losses are {'the same' if are_identical else 'NOT the same'}")


def measure_robot(directory: Path, stop_count: int) -> None:
    """Measure step delays in one full episode on the virtual NAO, then the Stop latency in `stop_count` more."""
    settings = (*web_ui_browser.RANDOM_PLAY_FLAGS, f"--set=game.max_steps={_TIMED_STEP_COUNT}")
    with web_ui_browser.serve_web_ui(directory, *settings) as server, web_ui_browser.launch_chromium() as browser:
        client, latencies = web_ui_browser.WebUiClient(browser, server.url), []
        port = web_ui_browser.start_virtual_nao_training(client)
        while (
            "in the cup" in client.page.locator(".question").inner_text()
        ):  # a random catch; reject it so that the episode continues
            client.answer_prompt("Is the ball in the cup?", "No")
        for trial in range(stop_count):
            if trial:
                client.click_button("Resume")
                client.answer_prompt("Are all hands clear?")
            latencies.append(max(_measure_stop_latency(client, port), 0))
            assert "Stopped." in client.read_outcome()
    step_records = wiring.open_archive(directory / "runs/practice").read_episodes([1])[1].step_records
    steps = [(before, after) for before, after in itertools.pairwise(step_records) if before.verdict is None]
    delays = np.array([after.command.time - before.time for before, after in steps])
    print(
        f"Steps that start within 5 ms of the clock: {(delays < _MAX_STEP_DELAY).sum()} of {len(delays)}; "
        f"median {1e3 * np.median(delays):.2f} ms, worst {1e3 * delays.max():.2f} ms"
    )
    print(f"From the click on Stop until the arm is still: {', '.join(f'{latency:.2f}' for latency in latencies)} s")


def _measure_stop_latency(client: web_ui_browser.WebUiClient, port: int) -> float:
    """Start an episode, click Stop while the arm moves, and return the time in s until the encoders show a halt."""
    stop_button, times, poses = client.page.get_by_role("button", name="Stop"), [], []
    stop_button.evaluate(
        "button => button.addEventListener('click', () => (window.stopTime = Date.now() / 1000), true)"
    )

    def sample_poses(end_time: float) -> None:
        while time.time() < end_time:
            poses.append(remote.get_state()["arm"])
            times.append(time.time())
            time.sleep(0.01)

    with wiring.open_virtual_remote(port) as remote, ThreadPoolExecutor(1) as executor:
        client.answer_prompt("Let the ball hang freely.")
        stop_button.hover()
        web_ui_browser.wait_for_arm_motion(remote, 20 * _HALT_TOLERANCE)
        sampling = executor.submit(sample_poses, time.time() + _OBSERVATION_TIME)
        client.page.mouse.down()
        client.page.mouse.up()
        sampling.result()
    is_moving = np.abs(np.subtract(poses, poses[-1])).max(axis=1) > _HALT_TOLERANCE
    return times[np.flatnonzero(is_moving).max(initial=-1) + 1] - client.page.evaluate("window.stopTime")


def _run_command(directory: Path, *arguments: str) -> None:
    subprocess.run([*NAOCUP, *arguments], cwd=directory, env=ENVIRONMENT, check=True, capture_output=True)


def _read_training_seconds(run: Path) -> float:
    events = map(json.loads, (run / "log.jsonl").read_text(encoding="utf-8").splitlines())
    return float(next(event["seconds"] for event in events if event["event"] == "trained"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("parts", nargs="*", default=["report", "training", "robot"])
    parser.add_argument("--steps", type=int, default=14_000, help="of each training")
    parser.add_argument("--stops", dest="stop_count", type=int, default=3)
    options = parser.parse_args()
    parts = {
        "report": lambda directory: measure_report(options.run, directory),
        "training": lambda directory: measure_training(directory, options.steps),
        "robot": lambda directory: measure_robot(directory, options.stop_count),
    }
    for part in options.parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[part](Path(directory))


if __name__ == "__main__":
    main()
