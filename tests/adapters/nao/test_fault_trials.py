"""Fault trials in the middle of an episode, on a manual clock."""

from unittest import mock

import pytest

from domain.errors import LinkError
from tests.support.fault_trials import HARMLESS_KINDS, run_fault_trial
from tests.support.lockstep import LocalLink


class ManualScheduler:
    def __init__(self, clock):
        self.now, self.schedule = clock.now, clock.schedule

    def join(self):
        """Return immediately: the kinds tested here schedule no callback."""


def simulate_process(server, monkeypatch):
    """Make every link to `server` fail from `server.process.kill()` until `server.start()`."""
    outage = pytest.MonkeyPatch()

    def start_outage():
        for method in ("__init__", "send_call", "check_connection"):
            outage.setattr(LocalLink, method, mock.Mock(side_effect=LinkError("The robot has disconnected.")))
        outage.setattr(LocalLink, "send_unchecked", mock.Mock())
        outage.setattr(LocalLink, "is_broken", True)

    monkeypatch.setattr(server, "process", mock.Mock(kill=start_outage), raising=False)
    monkeypatch.setattr(server, "start", outage.undo, raising=False)
    return outage


@pytest.mark.parametrize("kind", ["killed", "blind", "limp", "deadband", "still"])
def test_run_survives_fault(virtual_nao, monkeypatch, request, tmp_path, kind):
    request.addfinalizer(simulate_process(virtual_nao, monkeypatch).undo)
    scheduler = ManualScheduler(virtual_nao.clock)
    outcome = run_fault_trial(
        virtual_nao,
        tmp_path / "run",
        kind,
        seed=1,
        speed=1,
        in_play=True,
        scheduler=scheduler,
        assignments=[f"game.max_steps={20 if kind == 'blind' else 8}"],
    )
    assert outcome.problems == []
    assert (outcome.ended_by == "nothing") == (kind in HARMLESS_KINDS)
    assert outcome.cut_count == (kind not in HARMLESS_KINDS)
