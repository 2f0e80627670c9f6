"""Virtual NAO fixtures, registered for all tests in `tests/conftest.py`."""

import pytest

from tests.support.lockstep import open_lockstep_nao


def guard_against_violations(server):
    """Yield `server`, then assert that the test caused no limit violation and no contact of the cup."""
    event_count = len(server.read_events("violation", "contact"))
    yield server
    server.inject_fault("mend", "observer mend")
    assert server.read_events("violation", "contact")[event_count:] == []


@pytest.fixture(scope="module")
def shared_virtual_nao(tmp_path_factory):
    """In-process and deterministic. It replaces every `Link`, so its module cannot also use a server process."""
    with open_lockstep_nao(tmp_path_factory.mktemp("lockstep")) as server:
        yield server


@pytest.fixture
def virtual_nao(shared_virtual_nao):
    yield from guard_against_violations(shared_virtual_nao)
