"""Measures step timing through the driver, and the watchdog's response to SIGKILL, on the virtual NAO in real time.

Run: python -m benchmarks.nao_driver [--episodes 50] [--steps 20] [--kills 20] [--workers 2].
Nothing else should run on the machine.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import attrs
import numpy as np

from adapters.nao.address import Address
from adapters.nao.naoqi import ARM_JOINTS
from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.rollout import play_episode
from application.settings.layers import resolve
from application.stop import Stop
from domain.game.recording import Recording
from entrypoints import wiring
from tests.support.virtual_nao_server import AT_REST, ENVIRONMENT, VirtualNaoProcess

_STEP_TOLERANCE = 0.005  # s
_HALT_LIMIT = 0.3  # s
_ANGLE_TOLERANCE = np.radians(0.5)  # within this of its final pose, the arm counts as halted
_LONG_MOVE = 1.5  # s
_OBSERVATION_TIME = 1.0  # s after a kill; the rest begins later than this
_ACTION_LIMIT = 0.3  # of the largest step, so that the ball stays in the observer's view


def compute_step_delays(recording: Recording) -> Iterator[float]:
    """Yield each command's delay in s. The schedule restarts after a verdict or a delay of 20 ms or more."""
    period, scheduled_time = recording.notes["period_s"], recording.step_records[0].time
    for previous_record, step_record in itertools.pairwise(recording.step_records):
        assert step_record.command is not None
        if previous_record.verdict is None:
            yield step_record.command.time - scheduled_time
        scheduled_time = (
            scheduled_time if step_record.command.time < scheduled_time + 0.02 else step_record.command.time
        ) + period


def read_boot_time() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def estimate_log_offset(server: VirtualNaoProcess) -> float:
    """Return the boot time at which the virtual NAO's clock read zero, in s. It errs by under one round trip."""
    with wiring.open_virtual_remote(Address.parse("learner", server.addresses["learner"]).port) as remote:
        reply_times = []
        for _ in range(50):
            remote.inject_fault("mend")
            reply_times.append(read_boot_time())
    return float(np.min(np.array(reply_times) - [event["time"] for event in server.read_events("fault")[-50:]]))


def measure_step_timing(server: VirtualNaoProcess, episode_count: int, step_count: int) -> bool:
    """Play the real game loop with random actions, and return whether 99 % of the steps were sent on time."""
    settings, stop = server.resolve_settings(f"game.max_steps={step_count}", "nao.countdown=2"), Stop()
    rng, offset = np.random.default_rng(0), estimate_log_offset(server)
    delays, send_times = [], []
    with wiring.hardware(settings, stop) as (hardware, _):
        # The prompt and the countdown between episodes take longer than the steps, and do not affect their timing.
        operator = SimpleNamespace(
            free_ball=lambda: server.inject_fault("free"),
            confirm_win=lambda: False,
            ask=hardware.operator.ask,
            tell=hardware.operator.tell,
        )
        game, follow = Game(attrs.evolve(hardware, operator=operator), settings.rules, stop), hardware.arm.follow

        def record_send_time(times: np.ndarray, angles: np.ndarray) -> object:
            if times[0] == settings.game.move_time:
                send_times.append(read_boot_time())
            return follow(times, angles)

        with mock.patch.object(hardware.arm, "follow", record_send_time):
            for seed in range(episode_count):
                server.inject_fault("mend")  # resets the temperatures: a cooling pause adds minutes and no step
                actions = iter(rng.uniform(-_ACTION_LIMIT, _ACTION_LIMIT, (step_count, game.action_size)))
                rollout = play_episode(game, lambda _, actions=actions: next(actions).astype(np.float32), seed)
                delays += compute_step_delays(rollout.recording)
    arrival_times = offset + np.array([event["time"] for event in server.read_events("command")])
    # The offset is an overestimate, so no command appears to arrive before it was sent.
    transit_times = arrival_times[np.searchsorted(arrival_times, send_times)] - send_times
    on_time_count = int((np.abs(delays) <= _STEP_TOLERANCE).sum())
    print(f"{on_time_count} of {len(delays)} steps in {episode_count} episodes were sent within 5 ms of schedule.")
    for name, seconds in (("Deviation from schedule", np.abs(delays)), ("Transit to the robot", transit_times)):
        median, p99, maximum = 1e3 * np.percentile(seconds, (50, 99, 100))
        print(f"{name}: median {median:.2f} ms, 99th percentile {p99:.2f} ms, maximum {maximum:.2f} ms", flush=True)
    return on_time_count >= 0.99 * len(delays)


def move_until_killed(learner: str, observer: str) -> None:
    nao = {"learner": learner, "observer": observer, "countdown": 2, "unattended": True}
    settings = resolve({"backend": "nao", "nao": nao})
    with wiring.hardware(settings, stop := Stop()) as (hardware, _):
        hardware.body.stand()
        supervisor = RobotSupervisor(hardware, settings.rules, stop)
        for pose in itertools.cycle(
            [supervisor.compute_side_pose(supervisor.scaling.start_pose), supervisor.scaling.start_pose]
        ):
            hardware.arm.follow(np.array([_LONG_MOVE]), pose[None])
            supervisor.wait_supervised(_LONG_MOVE)


def run_kill_trial(server: VirtualNaoProcess, move_index: int, move_fraction: float) -> tuple[float, bool]:
    """Kill a session during its long arm move `move_index`. Return the halt time in s, and whether both robots rest."""
    server.inject_fault("mend")
    command_count = len(server.read_events("command"))
    command = [
        sys.executable,
        "-m",
        "benchmarks.nao_driver",
        "--move",
        *map(server.addresses.get, ("learner", "observer")),
    ]
    with (
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env=ENVIRONMENT) as process,
        wiring.open_virtual_remote(Address.parse("learner", server.addresses["learner"]).port) as remote,
    ):
        moves = []
        while len(moves) <= move_index:
            if process.poll() is not None:
                sys.exit(f"The session exited before the kill: {process.stderr.read().decode()}")
            time.sleep(0.02)
            events = server.read_events("command")[command_count:]
            moves = [event for event in events if event["joints"] == len(ARM_JOINTS) and event["seconds"] >= _LONG_MOVE]
        time.sleep(move_fraction * moves[move_index]["seconds"])
        kill_time, samples = time.monotonic(), []
        process.kill()
        while time.monotonic() < kill_time + _OBSERVATION_TIME:
            samples.append([*remote.get_state()["arm"], time.monotonic() - kill_time])
            time.sleep(0.005)
        process.communicate()  # the driver holds stderr open until the recovery has ended
        state = remote.get_state()
    angles, times = np.array(samples)[:, :-1], np.array(samples)[:, -1]
    moving_indices = np.flatnonzero(np.abs(angles - angles[-1]).max(axis=1) > _ANGLE_TOLERANCE)
    halt_time = times[moving_indices[-1] + 1] if len(moving_indices) else times[0]
    return float(halt_time), state["learner"] == state["observer"] == AT_REST


def measure_kills(servers: list[VirtualNaoProcess], kill_count: int) -> bool:
    """Run the trials concurrently, one per server. They alternate between unparking and a move while standing."""
    move_fractions, results = np.random.default_rng(0).uniform(0.25, 0.5, kill_count), []

    def run_trials(server: VirtualNaoProcess, indices: np.ndarray) -> None:
        for index in indices:
            results.append(result := run_kill_trial(server, index % 2, move_fractions[index]))
            print(f"Kill {index + 1}: halted in {result[0]:.3f} s, at rest: {result[1]}", flush=True)

    with ThreadPoolExecutor(len(servers)) as executor:
        list(executor.map(run_trials, servers, np.array_split(np.arange(kill_count), len(servers))))
    halt_times, at_rest = np.array(results).T
    print(
        f"{int(at_rest.sum())} of {kill_count} kills ended at rest. "
        f"Time to halt: median {np.median(halt_times):.3f} s, maximum {halt_times.max():.3f} s"
    )
    return bool(at_rest.all() and halt_times.max() <= _HALT_LIMIT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--steps", type=int, default=20, help="per episode")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2, help="concurrent kill trials")
    parser.add_argument("--move", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.move:
        move_until_killed(*options.move)
    with ExitStack() as stack, wiring.configure_logging():

        def start_server() -> VirtualNaoProcess:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            return stack.enter_context(closing(VirtualNaoProcess(directory)))

        servers = [start_server()]
        passed = [not options.episodes or measure_step_timing(servers[0], options.episodes, options.steps)]
        servers += [start_server() for _ in range(min(options.workers, options.kills) - 1)]
        passed.append(not options.kills or measure_kills(servers, options.kills))
        violations = [event for server in servers for event in server.read_events("violation", "contact")]
    print(f"{len(violations)} violations and contacts.", *violations, sep="\n")
    return int(bool(violations) or not all(passed))


if __name__ == "__main__":
    sys.exit(main())
