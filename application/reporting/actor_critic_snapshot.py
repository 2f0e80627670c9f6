"""The policy and the critic of a stored run, as inputs to explanations."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import torch

from application.training.checkpoint import extract_critics
from domain.arrays import Floats32
from domain.episode import Episode
from domain.learning.networks import Network, create_regularizer
from domain.learning.normalizer import Normalizer
from domain.learning.settings import LearnerSettings
from domain.ports import Policy

type Critic = Callable[[Floats32, Floats32], Floats32]  # observations (T, ·) and actions (T, ·) to values (T,)


@attrs.frozen(eq=False)
class ActorCriticSnapshot:
    """`actor` and `critic` are None if the run has not saved them yet, or learns a motor primitive."""

    derive_episode: Callable[[Any], Episode]  # from a stored recording or trajectory
    actor: Policy | None
    critic: Critic | None


def create_snapshot(
    settings: LearnerSettings,
    derive_episode: Callable[[Any], Episode],
    actor: Policy | None,
    checkpoint: dict[str, Any] | None,
) -> ActorCriticSnapshot:
    critic_state = extract_critics(checkpoint)
    return ActorCriticSnapshot(derive_episode, actor, _load_critic(settings, *critic_state) if critic_state else None)


def _load_critic(settings: LearnerSettings, weights: Floats32, normalizer: Normalizer) -> Critic:
    """Return the first critic of the ensemble, which is the one that the actor maximizes."""
    regularize = create_regularizer(0.0, settings.layer_norm, np.random.default_rng(0))

    def compute_values(observations: Floats32, actions: Floats32) -> Floats32:
        inputs = np.concatenate([normalizer(observations), actions], axis=1)
        critics = Network((inputs.shape[1], *settings.hidden, 1), settings.critics, torch.tensor(weights))
        return critics.forward(torch.from_numpy(inputs).T, regularize)[0, 0].numpy()

    return compute_values
