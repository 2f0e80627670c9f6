"""The `rest` use case: crouch the robots and switch their motors off, from any state."""

from collections.abc import Sequence
from typing import Protocol

from domain.errors import InputError, LinkError, RunError


class RestSession(Protocol):
    @property
    def roles(self) -> Sequence[str]:
        """The roles that have an address: "learner", "observer", both or neither."""

    def connect_robot(self, role: str) -> None:
        """Raise LinkError if the robot is unreachable."""

    def prepare_learner(self) -> None:
        """Disable Autonomous Life and make the feet parallel, with the operator's confirmation.

        The next rest also parks an arm whose motors are off.
        """

    def rest_connected_robots(self) -> list[str]:
        """Return one message for each robot that could not be rested."""


def rest_robots(session: RestSession, *, is_recovery: bool = False) -> list[str]:
    """Rest each robot, even if the other is unreachable, and return their roles. Raise RunError on any failure.

    With `is_recovery`, the watchdog's mode, no question is asked and no idle robot is switched on.
    """
    if not session.roles:
        raise InputError("Name a robot to rest, with --learner HOST[:PORT] or --observer HOST[:PORT].")
    failures, connected_roles = [], []
    try:
        for role in session.roles:
            try:
                session.connect_robot(role)
                connected_roles.append(role)
            except LinkError as error:
                failures.append(f"{error} It was NOT rested.")
        if "learner" in connected_roles and not is_recovery:
            session.prepare_learner()
    finally:
        failures += session.rest_connected_robots()
    if failures:
        raise RunError(" ".join(failures))
    return connected_roles
