"""The `rest` use case, on an in-memory session."""

import attrs
import pytest

from application.robot_operation.rest import rest_robots
from domain.errors import InputError, LinkError, RunError


@attrs.define
class FakeRestSession:
    roles: tuple[str, ...] = ("learner", "observer")
    errors: dict[str, Exception] = attrs.field(factory=dict)  # by call
    rest_failures: tuple[str, ...] = ()
    calls: list[str] = attrs.field(factory=list)

    def connect_robot(self, role):
        self._record_call(role)

    def prepare_learner(self):
        self._record_call("prepare")

    def rest_connected_robots(self):
        self._record_call("rest")
        return list(self.rest_failures)

    def _record_call(self, name):
        self.calls.append(name)
        if name in self.errors:
            raise self.errors[name]


@pytest.mark.parametrize(
    ("roles", "is_recovery", "expected_calls"),
    [
        (("learner", "observer"), False, ["learner", "observer", "prepare", "rest"]),
        (("learner", "observer"), True, ["learner", "observer", "rest"]),
        (("observer",), False, ["observer", "rest"]),
    ],
)
def test_learner_is_prepared_except_in_a_recovery(roles, is_recovery, expected_calls):
    session = FakeRestSession(roles)
    assert rest_robots(session, is_recovery=is_recovery) == list(roles)
    assert session.calls == expected_calls


def test_unreachable_learner_does_not_skip_the_observer_and_all_failures_are_reported():
    session = FakeRestSession(errors={"learner": LinkError("Timeout.")}, rest_failures=("Still stiff.",))
    with pytest.raises(RunError, match=r"^Timeout\. It was NOT rested\. Still stiff\.$"):
        rest_robots(session)
    assert session.calls == ["learner", "observer", "rest"]


@pytest.mark.parametrize(("call", "error"), [("observer", InputError("Swapped.")), ("prepare", KeyboardInterrupt())])
def test_connected_robots_are_rested_after_any_exception(call, error):
    session = FakeRestSession(errors={call: error})
    with pytest.raises(type(error)):
        rest_robots(session)
    assert session.calls[-2:] == [call, "rest"]


def test_session_without_addresses_raises_input_error():
    with pytest.raises(InputError, match="--learner"):
        rest_robots(FakeRestSession(roles=()))
