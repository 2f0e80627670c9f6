"""The virtual NAO on a manual clock, for benchmarks that include the cooling pauses."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from adapters.nao import robots
from adapters.nao.controlled_robot import ControlledRobot
from tests.support.lockstep import LockstepNao, open_lockstep_nao

_IDLE_POLL_INTERVAL = 1.0  # s


@contextmanager
def open_manual_lab(directory: Path, *assignments: str) -> Iterator[LockstepNao]:
    """Yield a virtual NAO whose clock also advances by the real time between sessions, which is computing time.

    While the learner rests, its sensors are polled only every `_IDLE_POLL_INTERVAL`, which makes cooling cheap and
    delays the next move by as much. The physics and the temperatures are still integrated at every tick.
    """
    with open_lockstep_nao(directory, *assignments) as server:
        clock, is_idle, session_end_time = server.clock, True, time.monotonic()
        schedule, open_robots = clock.schedule, robots.open_robots
        rest, stand = ControlledRobot.rest, ControlledRobot.stand

        def end_idling() -> None:
            nonlocal is_idle
            if is_idle:
                is_idle = False
                clock.wait_until(clock.now() + _IDLE_POLL_INTERVAL)

        def schedule_poll(delay: float, callback: Callable[[], None]) -> None:
            schedule(max(delay, _IDLE_POLL_INTERVAL) if is_idle else delay, callback)

        def rest_and_idle(robot: ControlledRobot, **keywords: Any) -> None:
            nonlocal is_idle
            rest(robot, **keywords)
            is_idle = True

        def stand_after_idling(robot: ControlledRobot, *arguments: Any) -> None:
            end_idling()
            stand(robot, *arguments)

        @contextmanager
        def open_timed_session(*arguments: Any, **keywords: Any) -> Iterator[robots.Robots]:
            nonlocal session_end_time
            clock.wait_until(clock.now() + time.monotonic() - session_end_time)
            end_idling()
            try:
                with open_robots(*arguments, **keywords) as session:
                    yield session
            finally:
                session_end_time = time.monotonic()

        with (
            mock.patch.multiple(ControlledRobot, rest=rest_and_idle, stand=stand_after_idling),
            mock.patch.object(clock, "schedule", schedule_poll),
            mock.patch.object(robots, "open_robots", open_timed_session),
        ):
            yield server
