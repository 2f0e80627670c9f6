"""Loss terms and callbacks, on in-memory ports."""

from pathlib import Path

import numpy as np
import pytest

from application.settings.layers import resolve
from application.train import resume_training, train_agent
from application.training.initialization import create_actor_critic
from domain.errors import InputError, RunError
from domain.learning.policy import NetworkPolicy
from entrypoints import wiring
from tests.support.plugins import load_function, write_plugin
from tests.support.training_fakes import BanditBackend, MemoryRunRepository, create_memory_dependencies

RUN = Path("run")
TASK = {
    "env": "Bandit-v0",
    "training": {"episodes": 8, "random_steps": 0, "updates_per_step": 16, "saved_policy": "final"},
    "learner": {"hidden": [8], "batch_size": 8, "actor_learning_rate": 0.03, "critic_learning_rate": 0.03},
}
ACTOR_LOSS, CRITIC_LOSS = "compute_actor_loss(batch)", "compute_critic_loss(batch)"
CALLBACKS = """
def on_episode(run_directory, row): log("episode", run_directory, row.episode)
def on_update(run_directory, row): log("update", run_directory, row.updates)
def on_finish(run_directory, result): log("finish", run_directory, result.episodes)
log = print
"""


@pytest.fixture
def runs():
    return MemoryRunRepository()


@pytest.fixture
def dependencies(runs):
    return create_memory_dependencies(BanditBackend(), runs, create_actor_critic)


@pytest.mark.parametrize(
    ("header", "result"),
    [
        (ACTOR_LOSS, "100 * (batch.actor(batch.observations) + 0.6).square().mean()"),
        # A critic whose value decreases with the action drives the actor to the lower bound.
        (
            CRITIC_LOSS,
            "100 * (batch.critics(batch.observations, a := batch.actions.uniform_(-1, 1)) + a).square().mean()",
        ),
    ],
)
def test_loss_term_outweighs_a_reward_that_favours_positive_actions(tmp_path, dependencies, runs, header, result):
    train_agent(resolve(load_function(tmp_path, header, result), TASK), RUN, dependencies)
    assert NetworkPolicy.from_state(runs[RUN].policy)(np.zeros(2, np.float32)) < -0.4


@pytest.mark.parametrize(
    ("header", "result", "expected_message"),
    [
        (ACTOR_LOSS, "batch.actor(batch.observations)", r"scalar float tensor.*shape \(8, 1\)"),
        (ACTOR_LOSS, "batch.actions.square().mean()", "has no gradient"),
        (ACTOR_LOSS, "(0 * batch.actor(batch.observations)).sqrt().mean()", "non-finite gradient"),
        (CRITIC_LOSS, "batch.actions.mean() / 0", "inf, expected a finite value"),
        (CRITIC_LOSS, "batch.rewards", "raised AttributeError at line 4"),
    ],
)
def test_invalid_loss_term_creates_no_run(tmp_path, dependencies, runs, header, result, expected_message):
    with pytest.raises(InputError, match=expected_message):
        train_agent(resolve(load_function(tmp_path, header, result), TASK), RUN, dependencies)
    assert not runs


def test_loss_term_is_rejected_for_a_custom_agent(tmp_path, runs):
    plugin = load_function(tmp_path, ACTOR_LOSS, "batch.actor(batch.observations).mean()")
    with pytest.raises(InputError, match="only to the built-in actor-critic"):
        train_agent(resolve(plugin, TASK), RUN, create_memory_dependencies(BanditBackend(), runs))
    assert not runs


def test_resuming_with_a_random_loss_term_is_exact(tmp_path, dependencies, runs):
    plugin = load_function(tmp_path, ACTOR_LOSS, "batch.rng.normal() * batch.actor(batch.observations).mean()")
    train_agent(resolve(plugin, TASK, {"training": {"episodes": 4}}), Path("reference"), dependencies)
    train_agent(resolve(plugin, TASK, {"training": {"episodes": 2}}), RUN, dependencies)
    resume_training(RUN, [plugin, {"training": {"episodes": 4}}], dependencies)
    np.testing.assert_array_equal(runs[RUN].policy["weights"], runs[Path("reference")].policy["weights"])


def test_callbacks_receive_every_row(tmp_path, dependencies, capsys):
    train_agent(resolve(wiring.load_plugin(write_plugin(tmp_path, CALLBACKS)), TASK), RUN, dependencies)
    lines = [line for line in capsys.readouterr().out.splitlines() if line.split()[1:2] == ["run"]]
    assert [line for line in lines if "episode" in line] == [f"episode run {index}" for index in range(1, 9)]
    assert sum(line.startswith("update") for line in lines) == 1
    assert lines[-1] == "finish run 8"


def test_run_resumes_without_its_failing_callback(tmp_path, dependencies):
    plugin = load_function(tmp_path, "on_episode(run_directory, row)", "1 / (row.episode - 2)")
    with pytest.raises(RunError, match="raised ZeroDivisionError") as error:
        train_agent(resolve(plugin, TASK, {"training": {"episodes": 3}}), RUN, dependencies)
    assert "naocup resume run --plugin" in error.value.__notes__[0]
    assert resume_training(RUN, [{"plugin": {"disabled": ["on_episode"]}}], dependencies).result.episodes == 3
