"""The training loop with the built-in agents, on an in-memory run."""

import attrs
import numpy as np
import pytest

from application.primitives.search_agent import SearchAgent
from application.settings.layers import resolve
from application.stop import Stop
from application.training.agent import AgentInputs
from application.training.checkpoint import deserialize_training_state
from application.training.initialization import create_actor_critic
from application.training.policy_recovery import recover_policy
from application.training.state import TrainingState
from application.training.trainer import Trainer
from domain.episode import Episode
from domain.primitives.dmp import Primitive
from domain.primitives.movement import Movement
from entrypoints.jobs.session import Session
from tests.support.random_search_agent import RandomSearchAgent
from tests.support.training_fakes import BanditTask, MemoryRun

SMALL = {
    "learner": {"hidden": [4], "batch_size": 4, "updates_per_draw": 1},
    "replay": {"capacity": 2000},
    "training": {"practice_worlds": 0, "planned_openings": 0, "random_steps": 0, "updates_per_step": 1, "pass_rate": 0},
}
THREE_TESTS = {"episodes": 9, "test_every": 2, "test_episodes": 1}
DEMONSTRATION = Episode(np.zeros((2, 2), np.float32), np.ones((1, 1), np.float32), np.ones(1, np.float32), True, True)


class DecliningTask(BanditTask):
    """The reward decreases with every episode, so the first test has the best score."""

    def compute_reward(self, action):
        return -float(len(self.seeds))


def create_inputs(**training):
    settings = resolve(SMALL)
    settings = attrs.evolve(settings, training=attrs.evolve(settings.training, **training))
    return AgentInputs(settings, BanditTask().space, lambda: [DEMONSTRATION])


def create_search_agent(inputs):
    movement = Movement(Primitive.fit_to_path(np.zeros((11, 1)), 3), 10, False)
    return SearchAgent(resolve({"preset": "power"}).search, [movement])


def run_trainer(inputs, state=None, run=None, task=None):
    state, run = state or TrainingState(create_actor_critic(inputs)), run or MemoryRun()
    trainer = Trainer(inputs.settings.training, 0, task or DecliningTask(), state, run, Session().progress, Stop())
    return trainer.run(), state, run


@pytest.mark.parametrize("agent_factory", [create_actor_critic, create_search_agent, RandomSearchAgent])
def test_repeated_test_seeds_are_disjoint_from_training_seeds(agent_factory):
    inputs, task = create_inputs(episodes=8, test_every=2, test_episodes=2, same_test_starts=True), BanditTask()
    *_, run = run_trainer(inputs, TrainingState(agent_factory(inputs)), task=task)
    test_seeds, training_seeds = (
        [seed for row, seed in zip(run.episode_rows, task.seeds, strict=True) if row.kind == kind]
        for kind in ("test", "train")
    )
    assert (len(training_seeds), len(set(test_seeds))) == (4, 2)
    assert test_seeds[:2] == test_seeds[2:]
    assert set(test_seeds).isdisjoint(training_seeds)


def test_every_restart_repeats_pretraining():
    result, _, run = run_trainer(create_inputs(episodes=7, pretraining_updates=10, start_steps=2, restarts=2))
    assert [row.updates for row in run.episode_rows] == [10, 11, 22, 23, 34, 35, 36]
    assert result.updates == 3 * 10 + 7


def test_preset_original_saves_and_reports_final_policy():
    saved_policy = resolve({"preset": "original"}).training.saved_policy
    result, state, run = run_trainer(create_inputs(**THREE_TESTS, saved_policy=saved_policy))
    np.testing.assert_array_equal(run.policy["weights"], state.agent.get_policy_state()["weights"])
    assert (result.saved_policy, result.best_test_return) == ("final", -9)


def test_final_policy_updated_after_last_test_has_no_score():
    result, *_ = run_trainer(create_inputs(**THREE_TESTS | {"episodes": 10}, saved_policy="final"))
    assert result.best_test_return is None


@pytest.mark.parametrize(
    ("checkpoint_has_policy", "file_is_intact", "expected_return"),
    [(True, False, -3), (False, True, -3), (False, False, None)],
)
def test_resume_restores_best_policy_or_discards_its_score(checkpoint_has_policy, file_is_intact, expected_return):
    inputs = create_inputs(**THREE_TESTS)
    _, state, run = run_trainer(inputs)
    best_weights, final_weights = run.policy["weights"], state.agent.get_policy_state()["weights"]
    assert not np.array_equal(best_weights, final_weights)
    if not checkpoint_has_policy:  # as in version 0.1.0
        del run.checkpoint["best_policy"], run.checkpoint["tally"]["restart_count"]
    if not file_is_intact:
        run.policy = None

    state = deserialize_training_state(run.checkpoint, create_actor_critic, inputs)
    recover_policy(state, run, "best")
    result, *_ = run_trainer(inputs, state, run)
    assert result.best_test_return == expected_return
    np.testing.assert_array_equal(run.policy["weights"], best_weights if expected_return else final_weights)
    assert (run.checkpoint["best_policy"] is None) == (expected_return is None)
