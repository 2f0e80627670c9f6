"""The main process's side of the driver's watchdog: the recovery plan and the heartbeats."""

import fcntl
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.nao import naoqi
from adapters.nao.address import Address
from adapters.nao.driver_environment import get_cache_directory
from adapters.nao.link import Link
from adapters.nao.liveness import ControlLoopMonitor, record_activity
from application.settings.nao import NaoSettings
from application.stop import Stop

if TYPE_CHECKING:
    from adapters.nao.driver.watchdog import PlannedCall, RecoveryPlan

_HEARTBEAT_INTERVAL = 0.2  # s
_MINIMUM_TIMEOUT = 3.0  # s without a heartbeat
_LOCK_POLL_INTERVAL = 0.1  # s
_HOLD_SPEED = 0.3  # fraction of a joint's maximum speed
_watchdog_ids = itertools.count()


class Watchdog:
    """Keeps the driver's watchdog armed while `get_guarded_links` returns any link.

    `rest_command` is the command line that rests the robots. If it is empty, the driver only halts them.
    """

    def __init__(
        self,
        get_guarded_links: Callable[[], tuple[Link, ...]],
        rest_command: Sequence[str],
        settings: NaoSettings,
        stop: Stop,
    ) -> None:
        self._get_guarded_links, self._rest_command = get_guarded_links, list(rest_command)
        self._timeout = max(settings.deadline, _MINIMUM_TIMEOUT)
        self._monitor = ControlLoopMonitor(stop, busy_timeout=settings.patience)
        self._id, self._lock, self._closing = next(_watchdog_ids), threading.Lock(), threading.Event()
        self._links: tuple[Link, ...] = ()
        self._thread = threading.Thread(target=self._send_heartbeats, name="heartbeat", daemon=True)
        self._thread.start()

    def attach_link(self, link: Link) -> None:
        """Update the plan before each call on `link`, so that the watchdog is armed before the motors turn on."""
        link.before_send = self._update_plan

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._update_plan()

    def _update_plan(self) -> None:
        with self._lock:
            links = () if self._closing.is_set() else self._get_guarded_links()
            if links == self._links:
                return
            if self._links and not (links and links[0].driver is self._links[0].driver):
                self._links[0].driver.send_notification("set_recovery_plan", watchdog=self._id, plan=None)
            if links:
                links[0].driver.send_notification("set_recovery_plan", watchdog=self._id, plan=self._build_plan(links))
            self._links = links

    def _send_heartbeats(self) -> None:
        while not self._closing.wait(_HEARTBEAT_INTERVAL):
            self._update_plan()
            if self._monitor.is_alive() and (links := self._links):
                links[0].driver.send_notification("reset_timer", watchdog=self._id)

    def _build_plan(self, links: tuple[Link, ...]) -> RecoveryPlan:
        return {
            "timeout": self._timeout,
            "sessions": [link.session_id for link in links],
            "halt_calls": [call for link in links if link.address.role == "learner" for call in _plan_halt(link)],
            "rest_command": self._rest_command and [*self._rest_command, *(link.address.role for link in links)],
            "environment": {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            "lock_paths": [str(_get_lock_path(link.address)) for link in links],
        }


def wait_for_recovery(address: Address, announce: Callable[[str], None]) -> None:
    """Block while a watchdog is resting the robot at `address`: two processes must not command it at once."""
    with suppress(OSError), _get_lock_path(address).open() as lock_file:
        for attempt in itertools.count():
            with suppress(BlockingIOError):
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            if not attempt:
                announce(f"Waiting for the watchdog to rest the {address}.")
            record_activity()
            time.sleep(_LOCK_POLL_INTERVAL)


def _get_lock_path(address: Address) -> Path:
    """Return the recovery lock's path. It depends on the port only, since a robot can have several host names."""
    return get_cache_directory() / f"recovery-{address.port}.lock"


def _plan_halt(link: Link) -> list[PlannedCall]:
    """Return the calls that hold the measured angles, arm first. They change no stiffness."""

    def plan_call(method: str, *arguments: object) -> PlannedCall:
        return {"session": link.session_id, "service": "ALMotion", "method": method, "arguments": list(arguments)}

    return [
        call
        for joints in (naoqi.ARM_JOINTS, naoqi.LEG_JOINTS)
        for call in (
            plan_call("killTasksUsingResources", joints),
            plan_call("setAngles", joints, plan_call("getAngles", joints, True), _HOLD_SPEED),
        )
    ]
