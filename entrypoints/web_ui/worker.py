"""Runs jobs in a separate process, so that the UI cannot delay the control loop and training cannot delay Stop."""

import asyncio
import multiprocessing
import os
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from application.monitoring.job import JobOutcome
from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import HaltCommand, JobCommand, JobEvent
from domain.errors import NaocupError
from entrypoints import wiring

JobFunction = Callable[[JobChannel], JobOutcome]  # must be picklable

_WORKER_DIED = JobOutcome("The job's process died.", status="failed", is_cleanup_skipped=True)


class Worker:
    """Runs one job at a time."""

    def __init__(self, on_event: Callable[[JobEvent], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, child_pipe = context.Pipe()
        self._process = context.Process(target=_serve_jobs, args=(child_pipe,))
        with child_pipe:
            self._process.start()
        self._on_event, self._loop = on_event, asyncio.get_running_loop()
        self._outcome_future: asyncio.Future[JobOutcome] = self._loop.create_future()
        self._loop.add_reader(self._pipe, self._receive_message)

    @property
    def alive(self) -> bool:
        return not self._pipe.closed

    def run_job(self, action: JobFunction) -> asyncio.Future[JobOutcome]:
        self._outcome_future = self._loop.create_future()
        self.send_message(action)
        if not self.alive:
            self._outcome_future.set_result(_WORKER_DIED)
        return self._outcome_future

    def send_message(self, message: JobFunction | JobCommand) -> None:
        with suppress(OSError):  # `_receive_message` detects a dead worker
            self._pipe.send(message)

    def shut_down(self) -> None:
        """Close the pipe, which stops the job and ends the worker. Killing this process has the same effect."""
        if self.alive and not self._loop.is_closed():
            self._loop.remove_reader(self._pipe)
        self._pipe.close()

    def join(self) -> None:
        self._process.join()

    def _receive_message(self) -> None:
        try:
            message = self._pipe.recv()
        except EOFError, OSError:
            self.shut_down()
            message = _WORKER_DIED
        if not isinstance(message, JobOutcome):
            self._on_event(message)
        elif not self._outcome_future.done():
            self._outcome_future.set_result(message)


class _WorkerConnection:
    """The worker's end of the pipe. Reader and writer threads keep the job from blocking on the UI."""

    def __init__(self, pipe: Connection) -> None:
        self.jobs: queue.SimpleQueue[tuple[JobFunction, JobChannel] | None] = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue[JobEvent | JobOutcome] = queue.SimpleQueue()
        self._pipe, self._channel = pipe, JobChannel(self.outbox.put)
        for task in (self._read_messages, self._write_messages):
            threading.Thread(target=task, daemon=True).start()

    def close_queues(self) -> None:
        self._channel.handle_command(HaltCommand())
        self.jobs.put(None)

    def _read_messages(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if callable(message := self._pipe.recv()):
                    self._channel = JobChannel(self.outbox.put)
                    self.jobs.put((message, self._channel))
                else:
                    self._channel.handle_command(message)
        self.close_queues()

    def _write_messages(self) -> None:
        with suppress(OSError):
            while True:
                self._pipe.send(self.outbox.get())


def _serve_jobs(pipe: Connection) -> None:
    os.setsid()  # Ctrl-C and Ctrl-Z must not interrupt resting or suspend a moving robot
    connection = _WorkerConnection(pipe)
    signal.signal(signal.SIGTERM, lambda *_: connection.close_queues())
    with wiring.configure_logging():
        for action, channel in iter(connection.jobs.get, None):
            connection.outbox.put(_execute_job(action, channel))


def _execute_job(action: JobFunction, channel: JobChannel) -> JobOutcome:
    try:
        channel.stop.check()
        return action(channel)
    except (NaocupError, OSError) as error:
        return JobOutcome.from_error(error)
    except Exception as error:
        traceback.print_exc()
        lines = [*getattr(error, "__notes__", ()), "The terminal shows where."]
        return JobOutcome(f"An unexpected {type(error).__name__}: {error}", lines, status="failed")
