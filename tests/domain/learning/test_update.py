import attrs
import numpy as np
import pytest
import torch

from domain.episode import Episode
from domain.learning.learner import Learner
from domain.learning.losses import sample_smoothing_noise
from domain.learning.networks import Network, create_regularizer
from domain.learning.normalizer import Normalizer
from domain.learning.settings import LearnerSettings, ReplaySettings

PLAIN = LearnerSettings(
    initial_value=0,
    normalise=False,
    updates_per_draw=1,
    actor_every=1,
    target_every=1,
    target_noise=0,
    saturation_penalty=0,
    cloning_weight=0,
)


def create_episode(observations, actions, rewards, terminated):
    columns = [np.array(values, np.float32).reshape(len(values), -1) for values in (observations, actions)]
    return Episode(*columns, np.array(rewards, np.float32), terminated, False)


def test_update_matches_closed_form():
    """One hidden unit, always active: μ(s) = tanh(0), Q1 = s + a + 1 and Q2 = 2 (s + a + 1).

    From s = 1 with a = 0.5 and reward 1 to s = 2, then with reward 2 to s = 3; γ = 0.5, n = 2, λ1 = 0.5.
    Targets: 1 + 0.5 × min(3, 6) = 2.5, and 1 + 1 + 0.25 × min(4, 8) = 3. Values: 2.5 and 5.
    Critic loss: 0 + 0.5 × 0.25 + 6.25 + 0.5 × 4 = 8.375. Its slopes are -0.5 for Q1 and 7 for Q2.
    Adam's first step moves each weight by the learning rate, against its slope.
    """
    rates = {"actor_learning_rate": 0.01, "critic_learning_rate": 0.1, "target_rate": 0.5}
    settings = attrs.evolve(PLAIN, hidden=(1,), batch_size=1, discount=0.5, n_step=2, n_step_weight=0.5, **rates)
    priorities = ReplaySettings(priority_exponent=1, actor_priority=2, base_priority=0.25, demonstration_priority=1)
    learner = Learner(settings, priorities, 1, 1, seed=0)
    for network in (learner.actor, learner.target_actor):
        network.flat_weights.copy_(torch.tensor([1.0, 0, 0, 0]))
    for network in (learner.critics, learner.target_critics):  # both critics' weights, layer by layer
        network.flat_weights.copy_(torch.tensor([1.0, 1, 1, 1, 1, 1, 1, 2, 0, 0]))
    learner.add_episode(create_episode([1, 2, 3], [0.5, 0], [1, 2], terminated=False), demonstration=True)
    learner.replay.update_priorities(np.arange(2), np.array([1e12, 0]))

    report = learner.update()

    assert report.critic_loss == pytest.approx(8.375)
    critics = [1.1, 1.1, 0.9, 0.9, 1.1, 0.9, 1.1, 1.9, 0.1, -0.1]
    assert learner.critics.flat_weights.tolist() == pytest.approx(critics, abs=1e-6)
    # The actor meets the critic just updated: Q1(1, 0) = 1.1 × (1.1 + 1.1) + 0.1.
    assert report.actor_loss == pytest.approx(-2.52)
    assert learner.actor.flat_weights.tolist() == pytest.approx([1, 0, 0.01, 0.01], abs=1e-6)
    assert learner.target_actor.flat_weights.tolist() == pytest.approx([1, 0, 0.005, 0.005], abs=1e-6)
    assert learner.target_critics.flat_weights[6:].tolist() == pytest.approx([1.05, 1.95, 0.05, -0.05], abs=1e-6)
    assert learner.replay.get_state()["priorities"][0] == pytest.approx(8.375 + 2 * 2.52**2 + 0.25 + 1)


def test_editing_the_critic_loss_changes_what_is_learned(monkeypatch):
    """Rewards of 0, 0 and 3 for one state and action: squared error learns their mean, absolute error their median."""

    def learn_value():
        settings = attrs.evolve(PLAIN, hidden=(8,), batch_size=30, critic_learning_rate=0.02, actor_learning_rate=0)
        learner = Learner(settings, ReplaySettings(priority_exponent=0), 1, 1, seed=0)
        for reward in (0, 0, 3):
            learner.add_episode(create_episode([1, 1], [0], [reward], terminated=True))
        while learner.updates < 150:
            learner.update()
        return learner.critics(torch.tensor([[1.0], [0.0]]))[0].item()

    assert learn_value() == pytest.approx(1, abs=0.1)
    monkeypatch.setattr(
        "domain.learning.learner.compute_critic_losses",
        lambda values, targets, _: (values - targets).abs().sum(dim=(0, 1)),
    )
    assert learn_value() == pytest.approx(0, abs=0.1)


def test_critic_bootstraps_after_truncation():
    settings = attrs.evolve(PLAIN, hidden=(8,), batch_size=8, discount=0.9, n_step=3, target_rate=0.2)
    learner = Learner(
        attrs.evolve(settings, critic_learning_rate=0.02, actor_learning_rate=0), ReplaySettings(), 1, 1, 0
    )
    learner.add_episode(create_episode([1] * 6, [0] * 5, [1] * 5, terminated=False))
    while learner.updates < 500:
        learner.update()
    assert learner.critics(torch.tensor([[1.0], [0.0]])).flatten().tolist() == pytest.approx([10, 10], abs=0.2)


def test_target_noise_differs_by_row_and_joint(rng):
    noise = sample_smoothing_noise(rng, (3, 256), std=0.2, bound=0.1)
    unclipped = noise[np.abs(noise) < 0.0999]
    assert np.abs(noise).max() == pytest.approx(0.1)
    assert len(set(unclipped)) == len(unclipped) > 200


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_default_update_converges_to_optimal_actions(device, rng):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    learner = Learner(
        LearnerSettings(hidden=(32, 32), batch_size=64, initial_value=0, device=device), ReplaySettings(), 1, 1, seed=0
    )
    for state, action in rng.uniform(-1, 1, (300, 2)):
        learner.add_episode(create_episode([state, state], [action], [-((action - state / 2) ** 2)], terminated=True))
    while learner.updates < 800:
        learner.update()
    chosen = [learner.get_policy()(np.array([state], np.float32))[0] for state in (-0.8, 0.8)]
    assert chosen == pytest.approx([-0.4, 0.4], abs=0.15)


def test_cloning_imitates_only_demonstrations():
    settings = attrs.evolve(
        PLAIN, hidden=(8,), batch_size=16, value_weight=0, cloning_weight=1, actor_learning_rate=0.02
    )
    learner = Learner(settings, ReplaySettings(priority_exponent=0, example_share=0), 1, 1, seed=0)
    learner.add_episode(create_episode([1, 1], [0.6], [0], terminated=True), demonstration=True)
    learner.add_episode(create_episode([1, 1], [-0.9], [5], terminated=True))
    while learner.updates < 150:
        learner.update()
    assert learner.get_policy()(np.ones(1, np.float32)) == pytest.approx([0.6], abs=0.02)


def test_ensemble_matches_separate_linear_layers(rng):
    stack = Network.create_random((4, 5, 2), member_count=2, output_bound=1, rng=rng, device=torch.device("cpu"))
    inputs = torch.tensor(rng.normal(size=(4, 7)), dtype=torch.float32)
    for member in range(2):
        first, first_bias, last, last_bias = (parameter[member] for parameter in stack.parameters())
        hidden = torch.nn.functional.leaky_relu(torch.nn.functional.linear(inputs.T, first, first_bias[:, 0]))
        torch.testing.assert_close(stack(inputs)[member].T, torch.nn.functional.linear(hidden, last, last_bias[:, 0]))


def test_incremental_normalizer_matches_batch_statistics(rng):
    data = rng.normal(3, 2, (50, 2)).astype(np.float32)
    normalizer = Normalizer.create_identity(2).merge_observations(data[:7]).merge_observations(data[7:])
    assert normalizer(data) == pytest.approx((data - data.mean(axis=0)) / data.std(axis=0), abs=1e-5)


@pytest.mark.parametrize(("slope", "copied"), [(1, True), (-1, False)])
def test_q_filter_imitates_only_higher_valued_actions(slope, copied):
    """Q = slope × a, the actor starts at 0, and the demonstration is at 0.6."""
    frozen = {"critic_learning_rate": 0, "value_weight": 0, "actor_learning_rate": 0.02}
    settings = attrs.evolve(PLAIN, hidden=(1,), critics=1, batch_size=4, cloning_weight=1, q_filter=True, **frozen)
    learner = Learner(settings, ReplaySettings(), 1, 1, seed=0)
    learner.critics.flat_weights.copy_(torch.tensor([0.0, 1, 2, slope, 0]))
    learner.add_episode(create_episode([1, 1], [0.6], [0], terminated=True), demonstration=True)
    while learner.updates < 60:
        learner.update()
    assert learner.get_policy()(np.ones(1, np.float32))[0] == pytest.approx(0.6 * copied, abs=0.2)


def test_dropout_keeps_the_mean_and_layer_norm_standardises_each_transition(rng):
    dropped = create_regularizer(0.25, False, rng)(torch.ones(2, 64, 128))
    assert ((dropped == 0).float().mean(), dropped.mean()) == pytest.approx((0.25, 1), abs=0.02)
    normalised = create_regularizer(0, True, rng)(torch.tensor(rng.normal(3, 2, (2, 64, 5))))
    assert normalised.mean(dim=1).abs().max() < 1e-6
    assert normalised.std(dim=1, correction=0).numpy() == pytest.approx(1, abs=1e-4)


def test_a_better_episode_replaces_the_worst_demonstration_as_an_example():
    learner = Learner(PLAIN, ReplaySettings(replace_demonstrations=True), 1, 1, seed=0)
    for reward in (3, 1):
        learner.add_episode(create_episode([0, 0], [0], [reward], terminated=False), demonstration=True)
    for reward in (0, 2, 2):
        learner.add_episode(create_episode([0, 0], [0], [reward], terminated=False))
    assert learner.replay.get_state()["examples"].tolist() == [1, 0, 0, 1, 0]
    learner.reinitialize()
    assert learner.replay.get_state()["examples"].tolist() == [1, 1]
