"""Initializing the actor-critic from pretrained weights or an earlier run."""

import types

import numpy as np
import pytest
import torch

from application.rollout import play_episode
from application.training.agent import AgentInputs
from application.training.earlier_run import adopt_network_layout
from application.training.initialization import create_actor_critic
from domain.game.rig_features import compute_rig_features
from domain.learning.networks import Network
from entrypoints import wiring
from entrypoints.jobs.recording import SHIPPED
from entrypoints.jobs.training import train
from entrypoints.wiring.pretrained_weights import load_networks
from tests.support.training_fakes import skip_report


def create_rehearsal_agent(settings):
    return create_actor_critic(AgentInputs(settings), load_networks)


def test_pretrained_policy_catches_in_pybullet(settings_with, simulated):
    agent = create_rehearsal_agent(settings_with("preset=rehearse"))
    assert agent.start_phase.is_pretrained
    (game, _), policy = simulated("game.max_steps=10"), agent.learner.get_policy()
    assert sum(play_episode(game, policy, seed).episode.success for seed in range(30)) >= 10  # random play: under 1 %


@pytest.mark.parametrize(
    "change",
    [
        "rehearsal.head_start=false",
        "learner.hidden=[32,32]",
        "learner.discount=0.9",
        "reward.miss_cost=1",
        "training.practice_worlds=0",
    ],
)
def test_incompatible_settings_skip_pretrained_weights(settings_with, change):
    assert not create_rehearsal_agent(settings_with("preset=rehearse", change)).start_phase.is_pretrained


def test_specialized_networks_equal_the_conditioned_ones(settings_with, rng):
    settings = settings_with("preset=rehearse", "rig.cup_axis=[0.4,0.9,0.2]", "model.string_length=0.2")
    learner, (policy, critic_weights) = create_rehearsal_agent(settings).learner, load_networks()
    observation = (learner.normalizer.shift + rng.normal(size=28) / learner.normalizer.scale).astype(np.float32)
    conditioned_observation = np.append(observation, compute_rig_features(settings.rules))
    action = policy(conditioned_observation)
    assert learner.get_policy()(observation) == pytest.approx(action, abs=1e-4)
    critics = Network((len(conditioned_observation) + 3, 128, 128, 1), 2, torch.tensor(critic_weights))
    expected = critics.forward(torch.tensor(np.append(policy.normalizer(conditioned_observation), action))[:, None])
    actual = learner.critics.forward(torch.tensor(np.append(learner.normalizer(observation), action))[:, None])
    assert actual.detach().numpy() == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize("preset", ["rehearse", "direct"])
def test_start_from_adopts_the_observation_and_layers_of_another_preset(settings_with, preset):
    source, runs = settings_with(), types.SimpleNamespace(load_policy=lambda _: (None, source))
    adopted = adopt_network_layout(settings_with(f"preset={preset}", "training.start_from=run"), runs)
    assert (adopted.game.observation, adopted.learner.hidden) == (source.game.observation, source.learner.hidden)
    stated = settings_with(f"preset={preset}", "training.start_from=run", "learner.hidden=[32]")
    assert adopt_network_layout(stated, runs).learner.hidden == (32,)


def test_start_from_inherits_policy_and_episodes_and_tests_policy_first(settings_with, tmp_path):
    small = (
        "training={film=false, planned_openings=0, episodes=3, practice_worlds=0}",
        "game.max_steps=5",
        f"training.demos={SHIPPED}",
    )
    source = train(settings_with(*small), tmp_path / "source", report_writer=skip_report).run
    changes = (f"training.start_from={source}", "training={test_episodes=2, pass_rate=0}", "seed=1")
    target = train(settings_with(*small, *changes), tmp_path / "target", report_writer=skip_report).run
    assert [row.kind for row in wiring.open_archive(target).read_history().episodes] == ["test", "test", "train"]
    np.testing.assert_equal(wiring.load_policy(target)[0].get_state(), wiring.load_policy(source)[0].get_state())
    checkpoints = [wiring.open_archive(run).read_checkpoint() for run in (source, target)]
    assert [checkpoint["learner"]["replay"]["counters"][1] for checkpoint in checkpoints] == [15, 20]
