"""Alarms about robots that may not be at rest. An alarm is stored until a reading of the robots resolves it."""

from collections.abc import Sequence
from typing import Protocol

import attrs

from application.monitoring.message_rewriting import rewrite_message
from application.monitoring.target import ExecutionTarget
from application.robot_operation.posture import RobotPosture

SERVER_ENDED = "The page's server ended while a job was using the robots."


@attrs.frozen
class StoredAlarm:
    target: ExecutionTarget  # as in the job, so that the robots are rested with the rig that they hold
    reason: str


class AlarmStore(Protocol):
    def load_alarms(self) -> Sequence[StoredAlarm]: ...

    def save_alarms(self, alarms: Sequence[StoredAlarm], /) -> None: ...


@attrs.define(eq=False)
class Alarm:
    target: ExecutionTarget
    reason: str
    postures: Sequence[RobotPosture] = ()  # the latest reading

    @property
    def is_resolved(self) -> bool:
        return bool(self.postures) and all(posture.is_at_rest for posture in self.postures)

    @property
    def is_dismissible(self) -> bool:
        """Whether no robot is known not to rest. One that was switched off is unreachable, so the operator confirms."""
        return bool(self.postures) and all(posture.is_at_rest or not posture.is_reachable for posture in self.postures)


class AlarmRegistry:
    """A job's alarm is stored before the job starts, so that it is raised on restart if this process is killed."""

    def __init__(self, store: AlarmStore) -> None:
        self._store = store
        self._guarded_target: ExecutionTarget | None = None
        self.alarms = [Alarm(stored.target, stored.reason) for stored in store.load_alarms()]

    def list_unresolved(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if not alarm.is_resolved]

    def begin_guard(self, target: ExecutionTarget) -> None:
        """Also remove the resolved alarms, whose readings the job makes obsolete."""
        self.alarms, self._guarded_target = self.list_unresolved(), target
        self._save_alarms()

    def end_guard(self) -> None:
        self._guarded_target = None
        self._save_alarms()

    def raise_alarm(self, target: ExecutionTarget, reason: str) -> None:
        """Replace an alarm about the same robots. A reading of the replaced alarm cannot resolve the new one."""
        other_alarms = [alarm for alarm in self.alarms if not _are_robots_equal(alarm.target, target)]
        self.alarms = [*other_alarms, Alarm(target, rewrite_message(reason))]
        self._save_alarms()

    def record_postures(self, alarm: Alarm, postures: Sequence[RobotPosture]) -> None:
        alarm.postures = postures
        if alarm.is_resolved:
            self._save_alarms()

    def dismiss_alarm(self, alarm: Alarm) -> None:
        if alarm.is_dismissible and alarm in self.alarms:
            self.alarms.remove(alarm)
            self._save_alarms()

    def _save_alarms(self) -> None:
        stored = [StoredAlarm(alarm.target, alarm.reason) for alarm in self.list_unresolved()]
        if (target := self._guarded_target) and not any(_are_robots_equal(alarm.target, target) for alarm in stored):
            stored.append(StoredAlarm(target, SERVER_ENDED))
        self._store.save_alarms(stored)


def _are_robots_equal(first: ExecutionTarget, second: ExecutionTarget) -> bool:
    return (first.origin, first.addresses) == (second.origin, second.addresses)
