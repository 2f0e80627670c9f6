"""A deterministic policy: a frozen actor network and its observation normalizer."""

from typing import Any

import attrs
import numpy as np
import torch

from domain.arrays import Floats32
from domain.learning.networks import Network
from domain.learning.normalizer import Normalizer


@attrs.frozen(eq=False)
class NetworkPolicy:
    actor: Network  # on the CPU, which is fastest for a single observation
    normalizer: Normalizer

    def __call__(self, observation: Floats32) -> Floats32:
        """Map `observation` (observations,) to an action (actions,) in [-1, 1]."""
        return np.asarray(self.select_actions(observation[None])[0])

    def select_actions(self, observations: Floats32) -> Floats32:
        """Map `observations` (N, observations) to actions (N, actions) in [-1, 1]."""
        return self.actor.forward(torch.from_numpy(self.normalizer(observations).T)).tanh_()[0].T.numpy()

    def get_state(self) -> dict[str, Any]:
        return {
            "sizes": self.actor.sizes,
            "weights": self.actor.flat_weights.numpy(),
            "normaliser": self.normalizer.get_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> NetworkPolicy:
        return cls(Network(state["sizes"], 1, torch.tensor(state["weights"])), Normalizer(*state["normaliser"]))
