"""The NAO adapter and the virtual NAO in one process, on a clock that advances only while the adapter waits.

No result depends on the machine's load. The network, and so the faults `freeze`, `lag` and `drop`, are not simulated.
"""

import heapq
import itertools
import json
import re
import sys
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest

from adapters.nao import link as link_module
from adapters.nao import robots, sampling  # noqa: F401  (loads every module that is patched)
from adapters.nao.clock import WallClock
from adapters.nao.link import RefusedError, UnsupportedError
from adapters.nao.virtual import server as server_module
from adapters.nao.virtual.event_log import EventLog
from application.settings.layers import parse_assignment, resolve
from domain.errors import LinkError
from entrypoints import wiring
from tests.support.virtual_nao_server import VirtualNaoClient

ROUND_TRIP_TIME = 0.0002  # s
TICK_PERIOD = 1 / 30  # s; also the shortest sampling period


class ManualClock:
    """Implements `Clock`. `wait_until` runs the callbacks that become due, in order."""

    speed = 1.0

    def __init__(self):
        self.time, self._queue, self._sequence = 0.0, [], itertools.count()

    def now(self):
        return self.time

    def wait_until(self, time, /):
        if isinstance(thread := threading.current_thread(), CooperativeThread):
            self.schedule(time - self.time, thread.resume)
            thread.suspend()
            return
        while self._queue and self._queue[0][0] <= time:
            due, _, callback = heapq.heappop(self._queue)
            self.time = max(self.time, due)
            callback()
        self.time = max(self.time, time)

    def schedule(self, delay, callback):
        heapq.heappush(self._queue, (self.time + delay, next(self._sequence), callback))


class CooperativeThread(threading.Thread):
    """Runs the scripted operator only inside a callback of the clock, and so never concurrently with the test."""

    def __init__(self, clock, target, name):
        super().__init__(name=name, daemon=True)
        self._clock, self._function, self._is_finished = clock, target, False
        self._resumed, self._suspended = threading.Semaphore(0), threading.Semaphore(0)
        clock.schedule(0.0, self.resume)

    def run(self):
        self._resumed.acquire()
        try:
            self._function()
        finally:
            self._is_finished = True
            self._suspended.release()

    def resume(self):
        self._resumed.release()
        self._suspended.acquire()

    def suspend(self):
        self._suspended.release()
        self._resumed.acquire()

    def join(self):
        while not self._is_finished:
            self._clock.wait_until(self._clock.now() + TICK_PERIOD)
        super().join()


class CooperativeQueue:
    """Replaces `SimpleQueue` for one `CooperativeThread` that consumes it."""

    def __init__(self, clock):
        self._clock, self._items, self._consumer = clock, deque(), None

    def empty(self):
        return not self._items

    def put(self, item):
        self._items.append(item)
        if self._consumer:
            self._clock.schedule(0.0, self._consumer.resume)
            self._consumer = None

    def get(self):
        if self.empty():
            self._consumer = threading.current_thread()
            self._consumer.suspend()
        return self._items.popleft()


class ScheduledSampler:
    """Replaces `Sampler`, with callbacks of the clock for its thread."""

    def __init__(self, sample, period, clock):
        self._sample, self._period, self._clock = sample, max(period, TICK_PERIOD), clock
        self._failure, self._is_closed = None, False
        clock.schedule(0.0, self._run)

    def check_failure(self):
        if self._failure:
            raise self._failure

    def close(self):
        self._is_closed = True

    def _run(self):
        if self._is_closed:
            return
        self._clock.schedule(self._period, self._run)
        try:
            self._sample()
        except Exception as error:
            self._failure, self._is_closed = error, True


class LocalCall:
    def __init__(self, name, future):
        self.name, self.future = name, future

    @property
    def done(self):
        return self.future.done()


class LocalLink:
    """Replaces `Link`. Values pass through JSON, which rejects numpy arrays as qi does."""

    is_broken = False

    def __init__(self, server, address, deadline):
        self.address, self._server, self._deadline = address, server, deadline
        self._role = {text: role for role, text in server.addresses.items()}[address.text]
        self.services = set(server.services[self._role])

    def call(self, service, method, *arguments):
        return self.wait_for_result(self.send_call(service, method, *arguments))

    def call_if_supported(self, service, method, *arguments):
        with suppress(UnsupportedError):
            return self.call(service, method, *arguments)

    def send_call(self, service, method, *arguments):
        attribute = re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", method)
        function = getattr(self._server.services[self._role].get(service), attribute, None)
        if function is None:
            raise UnsupportedError(f"The {self.address} has no method {service}.{method}.")
        arguments, future = json.loads(json.dumps(arguments)), Future()
        self._server.clock.time += ROUND_TRIP_TIME
        try:
            with self._server.virtual_nao.acquire_lock():
                value = function(*arguments)
        except RuntimeError as error:
            future.set_exception(RefusedError(f"The {self.address} refused {service}.{method}: {error}"))
        else:
            if isinstance(value, Future):
                future = value
            else:
                future.set_result(json.loads(json.dumps(value)))
        return LocalCall(f"{service}.{method}", future)

    send_unchecked = send_call

    def wait_for_result(self, call, duration=0.0, check_abort=None):
        clock = self._server.clock
        deadline = clock.now() + duration + self._deadline
        while not call.done:
            if clock.now() > deadline:
                raise LinkError(f"The {self.address} did not answer {call.name}.")
            clock.wait_until(clock.now() + TICK_PERIOD)
            if check_abort and not call.done:
                check_abort()
        return call.future.result()

    def check_connection(self):
        pass

    def close(self):
        pass


class LockstepNao(VirtualNaoClient):
    """Replaces `VirtualNaoProcess`. `services` maps each role to its service objects by NAOqi name."""

    def __init__(self, log_path, clock, virtual_server, operator):
        super().__init__(log_path, {"learner": "127.0.0.1:1", "observer": "127.0.0.1:2"})
        self.clock, self.virtual_nao = clock, virtual_server
        self.services = {role: virtual_server.create_services(role, operator) for role in self.addresses}

    def inject_fault(self, *faults):
        for fault in faults:
            self.virtual_nao.inject_fault(fault)

    def get_state(self):
        with self.virtual_nao.acquire_lock():
            return self.virtual_nao.get_state()


@contextmanager
def open_lockstep_nao(output_directory, *assignments):
    """Route every `Link` of this process to a new virtual NAO. `assignments` configure its world."""
    clock, log_path = ManualClock(), output_directory / "virtual-nao.jsonl"
    settings = resolve(*map(parse_assignment, assignments))
    with ExitStack() as stack:
        monkeypatch = stack.enter_context(pytest.MonkeyPatch.context())
        _replace_imports(monkeypatch, WallClock, lambda *_, **__: clock)
        _replace_imports(monkeypatch, sampling.Sampler, ScheduledSampler)
        monkeypatch.setattr(sampling, "Sampler", ScheduledSampler)  # the wiring imports it on use
        _replace_imports(
            monkeypatch, link_module.Link, lambda address, deadline, *_, **__: LocalLink(server, address, deadline)
        )
        monkeypatch.setattr("adapters.nao.pair.Watchdog", mock.Mock())
        monkeypatch.setattr("adapters.power.sleep_inhibitor._start_inhibitor", lambda *_: True)
        monkeypatch.setattr("adapters.nao.facts.time", SimpleNamespace(perf_counter=clock.now))
        monkeypatch.setattr(server_module, "EventLog", lambda clock, file, _: EventLog(clock, file, lambda _: None))
        monkeypatch.setattr(
            "adapters.nao.virtual.scripted_operator.threading",
            SimpleNamespace(Thread=partial(CooperativeThread, clock)),
        )
        monkeypatch.setattr(
            "adapters.nao.virtual.scripted_operator.queue",
            SimpleNamespace(SimpleQueue=partial(CooperativeQueue, clock)),
        )
        ports = {"learner": 0, "observer": 0}
        virtual_server = stack.enter_context(wiring.open_virtual_nao(settings, ports, "full", 1.0, log_path))
        operator = stack.enter_context(closing(virtual_server.create_operator()))
        stack.enter_context(closing(ScheduledSampler(virtual_server.advance_robots, TICK_PERIOD, clock)))
        server = LockstepNao(log_path, clock, virtual_server, operator)
        yield server


def _replace_imports(monkeypatch, original, replacement):
    for name, module in list(sys.modules.items()):
        is_importer = name.startswith("adapters.nao.") and name != original.__module__
        if is_importer and getattr(module, original.__name__, None) is original:
            monkeypatch.setattr(module, original.__name__, replacement)
