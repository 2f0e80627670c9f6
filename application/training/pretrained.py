"""Specializes the shipped networks, which are conditioned on the rig, for one rig."""

from collections.abc import Callable

import torch

from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.arrays import Floats32
from domain.game.rig_features import compute_rig_features
from domain.learning.networks import Network
from domain.learning.normalizer import Normalizer
from domain.learning.policy import NetworkPolicy

WeightsLoader = Callable[[], tuple[NetworkPolicy, Floats32]]  # the policy, and the critics' flat weights


def load_pretrained_networks(settings: Settings, load_weights: WeightsLoader) -> tuple[NetworkPolicy, Floats32] | None:
    """Return the networks with the rig's features folded into their biases, or None if they do not apply."""
    is_requested = settings.rehearsal.enabled and settings.rehearsal.head_start and settings.practises
    if not is_requested or _get_signature(settings) != _get_signature(resolve({"preset": "rehearse"})):
        return None
    (policy, critic_weights), size = load_weights(), settings.rules.observation_size
    normalizer = policy.normalizer
    features = torch.from_numpy(
        (compute_rig_features(settings.rules) - normalizer.shift[size:]) * normalizer.scale[size:]
    )
    input_size, *hidden, action_size = policy.actor.sizes
    critics = Network((input_size + action_size, *hidden, 1), settings.learner.critics, torch.tensor(critic_weights))
    observation_normalizer = Normalizer(normalizer.count, normalizer.mean[:size], normalizer.variance[:size])
    return (
        NetworkPolicy(policy.actor.fix_inputs(size, features), observation_normalizer),
        critics.fix_inputs(size, features).flat_weights.numpy(),
    )


def _get_signature(settings: Settings) -> tuple[object, ...]:
    """Return the settings that define the networks' inputs, layers and outputs."""
    game, learner, plugin = settings.game, settings.learner, settings.plugin
    architecture = (learner.hidden, learner.critics, learner.layer_norm)
    objective = (settings.reward, plugin.reward_digest, learner.discount)
    return game.joints, game.observation, plugin.observation_digest, architecture, objective
