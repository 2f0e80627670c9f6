"""Runs the CLI with a faster virtual NAO behind the web UI. Worker processes import this module as `__mp_main__`.

NAOCUP_TEST_CLOCK is a speed-up, or "lockstep" for a virtual NAO on a manual clock inside the job's process.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import attrs

from application.monitoring import robot_monitor
from application.monitoring.job_channel import JobChannel
from entrypoints import wiring

WORKER_PID_FILE = ".worker-pid"  # of the process that received the last job

_POLLS_BEFORE_ANSWER = 25  # 1.25 s, in which the scripted operator handles the rig

_exit_stack = ExitStack()


def wait_for_stop(channel):
    """A job that only a stop request ends."""
    channel.say("Started.")
    while True:
        channel.stop.check()
        time.sleep(0.01)


def patch_server(clock):
    from entrypoints.web_ui import header, server
    from entrypoints.web_ui.virtual import VirtualRobots
    from entrypoints.web_ui.worker import Worker

    def run_job(worker, action, original=Worker.run_job):
        Path(WORKER_PID_FILE).write_text(str(worker._process.pid))
        return original(worker, action)

    async def connect_target(_robots, target):  # only the worker's replaced `Link` uses these addresses
        return attrs.evolve(target, learner="127.0.0.1:1", observer="127.0.0.1:2")

    header._ANSWER_DELAY, server._POSTURE_POLL_INTERVAL = 0.0, 0.3
    if clock == "lockstep":
        VirtualRobots.connect_target = connect_target
    else:
        Worker.run_job = run_job


def patch_worker(clock):
    def open_virtual_nao(settings, ports, _operator, _speed, log, original=wiring.open_virtual_nao):
        return original(settings, ports, "hands", 1.0 if clock == "lockstep" else float(clock), log)

    def read_key(channel, original=JobChannel.read_key):
        """Block for the answer, so that the manual clock does not depend on when the browser sends it."""
        poll_counts = vars(channel).setdefault("poll_counts", {})
        poll_counts[channel._prompt_id] = poll_counts.get(channel._prompt_id, 0) + 1
        if poll_counts[channel._prompt_id] < _POLLS_BEFORE_ANSWER:
            return None
        while not (original(channel) or channel.stop.requested):
            time.sleep(0.01)
        return original(channel)

    wiring.open_virtual_nao = open_virtual_nao
    robot_monitor._FRAME_INTERVAL = 0.4  # s; Chromium draws each frame in software
    if clock == "lockstep":
        from tests.support.lockstep import open_lockstep_nao

        JobChannel.read_key = read_key
        log_directory = Path(_exit_stack.enter_context(tempfile.TemporaryDirectory()))
        _exit_stack.enter_context(open_lockstep_nao(log_directory, "rig_name=standard"))


if __name__ == "__mp_main__":
    patch_worker(os.environ["NAOCUP_TEST_CLOCK"])
elif __name__ == "__main__":
    from entrypoints.cli.main import main

    patch_server(os.environ["NAOCUP_TEST_CLOCK"])
    sys.exit(main(sys.argv[1:]))
