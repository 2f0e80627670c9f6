"""Training in a batch of worlds, on an in-memory run."""

from pathlib import Path

import attrs
import numpy as np
import pytest

from application.settings.layers import resolve
from application.stop import Stop
from application.train import resume_training, train_agent
from application.training.initialization import create_actor_critic
from domain.errors import StoppedError
from entrypoints.wiring.backends import SimulatorBackend
from tests.support.training_fakes import MemoryRunRepository, create_memory_dependencies

RUN = Path("run")
TRAINING = {"episodes": 38, "practice_worlds": 4, "random_steps": 30, "planned_openings": 0, "updates_per_step": 0.2}
TRAINING |= {"test_every": 8, "test_episodes": 2, "pass_rate": 0, "teacher_demos": 0, "film": False}
SETTINGS = resolve(
    {
        "game": {"max_steps": 6},
        "learner": {"hidden": [8], "batch_size": 8, "updates_per_draw": 2},
        "replay": {"capacity": 60},  # wraps around in the third batch
        "training": TRAINING,
    }
)


class CountdownStop(Stop):
    """Requests the stop at the `check_count`-th call of `check`."""

    def __init__(self, check_count):
        super().__init__()
        self._remaining_count = check_count

    def check(self):
        self._remaining_count -= 1
        if self._remaining_count == 0:
            self.request()
        super().check()


def create_dependencies():
    return create_memory_dependencies(SimulatorBackend(), MemoryRunRepository(), create_actor_critic)


def get_final_state(run):
    rows = [attrs.evolve(row, seconds=0) for row in (*run.practice_rows, *run.episode_rows)]
    return run.checkpoint | {"tally": run.checkpoint["tally"] | {"seconds": 0}}, run.policy, rows


@pytest.fixture(scope="module")
def uninterrupted_run():
    dependencies = create_dependencies()
    train_agent(SETTINGS, RUN, dependencies)
    return dependencies.runs[RUN]


def test_backend_only_tests_and_the_checkpoint_omits_transitions(uninterrupted_run):
    run = uninterrupted_run
    assert [row.kind for row in run.episode_rows] == ["test"] * len(run.recordings) == ["test"] * 6
    assert [row.episode for row in run.practice_rows] == [number for number in range(1, 39) if 0 < number % 10 < 9]
    assert [len(batch["actions"]) for batch in run.checkpoint["batches"]] == [24] * 3
    assert run.checkpoint["learner"]["replay"]["observations"].size == 0


@pytest.mark.parametrize("check_count", [1, 7, 23])
def test_repeatedly_stopped_run_equals_an_uninterrupted_run(uninterrupted_run, check_count):
    """The stops fall before a batch, in the warm-up, within updates and tests, and after the replay's wraparound."""
    dependencies = create_dependencies()
    with pytest.raises(StoppedError):
        train_agent(SETTINGS, RUN, attrs.evolve(dependencies, stop=CountdownStop(check_count)))
    stop_count = 1
    while True:
        try:
            resume_training(RUN, [], attrs.evolve(dependencies, stop=CountdownStop(check_count + 3 * stop_count)))
            break
        except StoppedError:
            stop_count += 1
    assert stop_count >= 2
    np.testing.assert_equal(get_final_state(dependencies.runs[RUN]), get_final_state(uninterrupted_run))
