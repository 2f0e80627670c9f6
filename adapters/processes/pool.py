"""A pool of worker processes that stop with their parent process and never outlive it."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait

import attrs

from application.stop import Stop
from application.workers import POLL_INTERVAL, execute_item
from domain.errors import NaocupError, WorkerDiedError

_WORKER_DIED_MESSAGE = "A worker process died, possibly because it ran out of memory. Reduce --jobs."

_worker_stop = Stop()


@attrs.frozen
class ProcessPool:
    """Implements `WorkerPool`. A worker that dies is replaced, and its item fails with `WorkerDiedError`."""

    worker_count: int

    def map_items[Item, Result](
        self, function: Callable[[Item, Stop], Result], items: Iterable[Item | None], stop: Stop
    ) -> Generator[tuple[Item, Result | NaocupError]]:
        context = multiprocessing.get_context("spawn")  # a fork would inherit locks that other threads hold
        stop_receiver, stop_sender = context.Pipe(duplex=False)
        running: dict[futures.Future[Result | NaocupError], tuple[Item, futures.Executor]] = {}
        idle_executors: list[futures.Executor] = []  # one process each, because a dead process breaks its executor
        pending_items = iter(items)
        # The sender closes first, so executor shutdown waits only for each worker's next stop check.
        with stop_receiver, ExitStack() as stack, stop_sender:

            def submit_item(item: Item) -> None:
                while True:
                    if not idle_executors:
                        worker = futures.ProcessPoolExecutor(1, context, _initialize_worker, (stop_receiver,))
                        idle_executors.append(stack.enter_context(worker))
                    executor = idle_executors.pop()
                    with suppress(futures.BrokenExecutor):  # its process has died
                        running[executor.submit(_execute_in_worker, function, item)] = item, executor
                        return

            while True:
                stop.check()
                next_items = list(itertools.islice(pending_items, self.worker_count - len(running)))
                for item in next_items:
                    if item is not None:
                        submit_item(item)
                if not running:
                    if not next_items:
                        return
                    time.sleep(POLL_INTERVAL)
                for future in futures.wait(running, POLL_INTERVAL, futures.FIRST_COMPLETED).done:
                    item, executor = running.pop(future)
                    idle_executors.append(executor)
                    has_died = isinstance(future.exception(), futures.BrokenExecutor)
                    outcome = WorkerDiedError(_WORKER_DIED_MESSAGE) if has_died else future.result()
                    if isinstance(outcome, NaocupError):
                        stop.check()  # a stop request is not a failure of the item
                    yield item, outcome


def _execute_in_worker[Item, Result](function: Callable[[Item, Stop], Result], item: Item) -> Result | NaocupError:
    return execute_item(function, item, _worker_stop)


def _initialize_worker(stop_receiver: Connection) -> None:
    for signal_number in (signal.SIGINT, signal.SIGHUP):  # sent to the whole process group; the parent handles them
        signal.signal(signal_number, signal.SIG_IGN)
    threading.Thread(target=_monitor_parent, args=(stop_receiver,), daemon=True).start()


def _monitor_parent(stop_receiver: Connection) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    wait([stop_receiver, parent.sentinel])
    _worker_stop.request()
    parent.join()
    os._exit(1)  # an orphaned worker would keep its run directory locked
