"""Rehearse with one virtual NAO and its rendered webcam, and score the policy there, all on a simulated clock.

python -m benchmarks.webcam_rehearsal DIRECTORY [--episodes 500] [--world KEY=VALUE] [--set KEY=VALUE]

The steps are `camera setup`, `record`, `train` and the scoring. A step whose output is in DIRECTORY is skipped. The
verdicts are the simulator's truth, and an episode in which the ball is lost counts as a miss.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from adapters.camera.tracker import CameraTracker
from adapters.nao.naoqi import JOINTS
from application.rollout import play_episode
from application.settings.layers import parse_assignment, resolve
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.errors import EpisodeCutError
from domain.game.recording import Samples
from domain.statistics import compute_wilson_interval
from entrypoints import wiring
from entrypoints.jobs import camera, recording, training
from tests.support.lockstep import LockstepNao, open_lockstep_nao

_BACKLOG_FRAME_COUNT = 30  # covers the longest window that the game evaluates from one read, a swing period
_COOLING_INTERVAL = 5.0  # s


@contextmanager
def skip_unused_frames() -> Iterator[None]:
    """Render and track only the last second before each `read`, with each frame's original time.

    The game discards the earlier measurements, which are those of prompts, countdowns and slow moves.
    """
    backlog, sample_frame, read = deque(maxlen=_BACKLOG_FRAME_COUNT), CameraTracker.sample_frame, CameraTracker.read

    def defer_frame(tracker: CameraTracker, get_time: Callable[[], float]) -> None:
        backlog.append((tracker, tracker._source._source.expose_frame(), get_time()))

    def read_backlog(tracker: CameraTracker) -> Samples:
        while backlog:
            owner, render_frame, arrival_time = backlog.popleft()
            if owner is tracker:
                tracker._source._source.read_frame = render_frame
                sample_frame(tracker, lambda time=arrival_time: time)
        return read(tracker)

    with mock.patch.multiple(CameraTracker, sample_frame=defer_frame, read=read_backlog):
        yield


def cool_joints(server: LockstepNao) -> None:
    server.inject_fault(*(f"hot 40 {joint}" for joint in JOINTS))


def skip_cooling_pauses(server: LockstepNao) -> None:
    if not server.get_state()["learner"]["motors_on"]:
        cool_joints(server)
    server.clock.schedule(_COOLING_INTERVAL, lambda: skip_cooling_pauses(server))


def score_policy(server: LockstepNao, run: Path, robot_layer: dict, episode_count: int) -> None:
    policy, stored = wiring.load_policy(run)
    settings = resolve(unstructure_settings(stored), robot_layer)
    catch_count = cut_count = 0
    with wiring.open_environment(settings, Stop()) as environment:
        for index in range(episode_count):
            cool_joints(server)
            is_cut = True
            with suppress(EpisodeCutError):
                is_cut = play_episode(environment, policy, index).recording.cut
            catch_count += not is_cut and server.get_state()["caught"]
            cut_count += is_cut
    low, high = compute_wilson_interval(catch_count, episode_count)
    print(f"{catch_count} catches in {episode_count} episodes ({low:.1%} to {high:.1%}); {cut_count} were cut.")


@contextmanager
def report_cpu_time(name: str) -> Iterator[None]:
    start_time = time.process_time()
    yield
    print(f"{name}: {time.process_time() - start_time:.1f} s of CPU time.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--episodes", type=int, default=500, help="scored episodes")
    parser.add_argument("--demos", type=int, default=10, help="demonstrations to record; 0 trains without a file")
    parser.add_argument("--world", action="append", default=[], metavar="KEY=VALUE", help="for the virtual NAO")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for the training")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    config, demos, run = (arguments.directory / name for name in ("camera.toml", "demos.csv", "run"))
    with (
        open_lockstep_nao(arguments.directory, *arguments.world) as server,
        wiring.configure_logging(),
        skip_unused_frames(),
    ):
        skip_cooling_pauses(server)
        robot_layer = {
            "backend": "nao",
            "nao": {"learner": server.addresses["learner"], "camera": {"source": "virtual"}},
        }
        if not config.exists():
            camera.set_up_camera(resolve(robot_layer), config)
        layers = [wiring.read_settings(config), robot_layer]
        if not run.exists():
            if arguments.demos:
                with report_cpu_time("Recording"):
                    recording.record_demonstrations(resolve(*layers), arguments.demos, demos)
                layers.append({"training": {"demos": str(demos)}})
            settings = resolve(*layers, {"training": {"film": False}}, *map(parse_assignment, arguments.set))
            with report_cpu_time("Rehearsal"):
                print(f"The rehearsal played {training.train(settings, run).result.episodes} robot episodes.")
        with report_cpu_time("Scoring"):
            score_policy(server, run, robot_layer, arguments.episodes)
        print(server.summarize_violations())


if __name__ == "__main__":
    main()
