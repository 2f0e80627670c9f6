from contextlib import closing

import pytest

from tests.support.nao_fixtures import guard_against_violations
from tests.support.virtual_nao_server import VirtualNaoProcess, compute_max_speedup


@pytest.fixture(scope="module")
def shared_virtual_nao_server(tmp_path_factory):
    """In a subprocess and on the wall clock, for tests of the transport and of signals."""
    with closing(VirtualNaoProcess(tmp_path_factory.mktemp("server"), f"--speed={compute_max_speedup(10)}")) as server:
        yield server


@pytest.fixture
def virtual_nao_server(shared_virtual_nao_server):
    yield from guard_against_violations(shared_virtual_nao_server)
