"""The train and resume use cases, on in-memory ports."""

from pathlib import Path

import attrs
import numpy as np
import pytest

from application.settings.layers import resolve
from application.train import resume_training, train_agent, train_or_resume
from application.training.initialization import create_actor_critic
from domain.errors import InputError, StoppedError
from tests.support.training_fakes import BanditBackend, MemoryRunRepository, StopTrigger, create_memory_dependencies

RUN, REFERENCE_RUN = Path("run"), Path("reference")
SETTINGS = resolve({"env": "Bandit-v0", "training": {"episodes": 40, "test_every": 9, "test_episodes": 1}})


@pytest.fixture
def backend():
    return BanditBackend()


@pytest.fixture
def runs():
    return MemoryRunRepository()


@pytest.fixture
def dependencies(backend, runs):
    return create_memory_dependencies(backend, runs)


def test_train_stores_episodes_and_the_best_policy(dependencies, runs):
    output = train_agent(SETTINGS, RUN, dependencies)
    assert (output.result.episodes, output.result.training_episodes, output.report) == (40, 36, RUN / "report")
    assert [row.kind for row in runs[RUN].episode_rows] == (["train"] * 9 + ["test"]) * 4
    assert output.result.best_test_return > -0.05
    assert np.tanh(runs[RUN].policy["gains"][0, -1]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_resume_equals_an_uninterrupted_run_and_repeats_no_episode(dependencies, backend, runs, has_checkpoint):
    trigger = StopTrigger("Training", 13)
    with pytest.raises(StoppedError) as error:
        train_agent(SETTINGS, RUN, attrs.evolve(dependencies, progress=trigger, stop=trigger.stop))
    assert "naocup resume run" in error.value.__notes__[0]
    if not has_checkpoint:
        runs[RUN].checkpoint = None
    resume_training(RUN, [], dependencies)
    assert len(backend.task.seeds) == 40

    train_agent(SETTINGS, REFERENCE_RUN, dependencies)
    assert backend.task.seeds[:40] == backend.task.seeds[40:]
    np.testing.assert_equal(runs[RUN].policy, runs[REFERENCE_RUN].policy)


def test_train_or_resume_continues_an_existing_run(dependencies, backend):
    for episode_count in (3, 5):
        settings = attrs.evolve(SETTINGS, training=attrs.evolve(SETTINGS.training, episodes=episode_count))
        assert train_or_resume(settings, RUN, dependencies).episodes == len(backend.task.seeds) == episode_count


def test_invalid_agent_inputs_create_no_run(backend, runs):
    dependencies = create_memory_dependencies(backend, runs, create_actor_critic)
    with pytest.raises(InputError, match="only copies demonstrations"):
        train_agent(resolve({"env": "Bandit-v0", "preset": "cloning"}), RUN, dependencies)
    assert not runs


def test_resume_rejects_an_immutable_key(dependencies):
    train_agent(SETTINGS, RUN, dependencies)
    with pytest.raises(InputError, match="seed cannot change"):
        resume_training(RUN, [{"seed": 1}], dependencies)


def test_resume_rejects_another_origin(dependencies, backend):
    train_agent(SETTINGS, RUN, dependencies)
    backend.origin = "real"
    with pytest.raises(InputError, match="one origin"):
        resume_training(RUN, [], dependencies)


def test_resume_rejects_the_checkpoint_of_another_agent(dependencies, backend, runs):
    train_agent(SETTINGS, RUN, dependencies)
    with pytest.raises(InputError, match="agent_factory"):
        resume_training(RUN, [], create_memory_dependencies(backend, runs, create_actor_critic))
