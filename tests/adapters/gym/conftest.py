from functools import partial

import pytest

from tests.support.gym_tasks import register_counter_task

SMALL_LEARNER = "learner.hidden=[8]", "learner.batch_size=16", "replay.capacity=20000", "training.updates_per_step=0.2"


@pytest.fixture
def register_counter(monkeypatch):
    return partial(register_counter_task, monkeypatch)


@pytest.fixture
def train(naocup):
    """Return a function that runs `train` with a small learner. Arguments are flags or KEY=VALUE assignments."""

    def run_training(*arguments):
        flags = [text if text.startswith("--") else f"--set={text}" for text in (*SMALL_LEARNER, *arguments)]
        return naocup("train", "--json", *flags)

    return run_training


@pytest.fixture(autouse=True)
def skip_training_report(monkeypatch, request):
    """Skip the report unless the test's name contains "report": rendering takes longer than these runs."""
    if "report" not in request.node.name:
        monkeypatch.setattr("entrypoints.jobs.training.write_training_report", lambda _: (None, None))
