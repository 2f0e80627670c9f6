"""Scheduling of blocking NAOqi calls."""

from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future

import attrs

from domain.ports import Clock


@attrs.define(eq=False)
class _Task:
    joints: frozenset[str]
    duration: float  # s
    on_start: Callable[[], None]
    on_finish: Callable[[], None]
    future: Future[None] = attrs.field(factory=Future)
    end_time: float = 0.0


class TaskScheduler:
    """As in ALMotion, a task is queued while a running task holds one of its joints."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._running: list[_Task] = []
        self._waiting: deque[_Task] = deque()

    def add_task(
        self,
        joints: Collection[str],
        duration: float,
        on_start: Callable[[], None] = lambda: None,
        on_finish: Callable[[], None] = lambda: None,
    ) -> Future[None]:
        """Return a future that completes when the task ends or is killed."""
        task = _Task(frozenset(joints), duration, on_start, on_finish)
        self._waiting.append(task)
        self.advance_tasks()
        return task.future

    def kill_tasks(self, joints: Collection[str]) -> set[str]:
        """Kill all tasks that use one of `joints`, and return the joints of those that were running."""
        killed_tasks = [task for task in (*self._running, *self._waiting) if not task.joints.isdisjoint(joints)]
        moving_joints = {joint for task in killed_tasks if task in self._running for joint in task.joints}
        self._running = [task for task in self._running if task not in killed_tasks]
        self._waiting = deque(task for task in self._waiting if task not in killed_tasks)
        for task in killed_tasks:
            task.future.set_result(None)
        return moving_joints

    def advance_tasks(self) -> None:
        now = self._clock.now()
        for task in [task for task in self._running if task.end_time <= now]:
            self._running.remove(task)
            task.on_finish()
            task.future.set_result(None)
        for task in list(self._waiting):
            if all(task.joints.isdisjoint(other.joints) for other in self._running):
                self._waiting.remove(task)
                task.end_time = now + task.duration
                self._running.append(task)
                task.on_start()
