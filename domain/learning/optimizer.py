"""Adam on a network's flat weights."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from domain.learning.networks import Network


class Optimizer:
    """Uses torch's functional Adam: `torch.optim.Adam` imports the compiler stack, which adds a second to start-up."""

    def __init__(self, network: Network, learning_rate: float, weight_decay: float) -> None:
        self._learning_rate, self._weight_decay = learning_rate, weight_decay
        self._weights, self._parameters = network.flat_weights, list(network.requires_grad_().parameters())
        self._first_moment, self._second_moment = torch.zeros_like(self._weights), torch.zeros_like(self._weights)
        self._step_count = self._weights.new_zeros(())

    def minimize_loss(self, loss: Tensor, learning_rate_scale: float) -> None:
        """Differentiate the scalar `loss` and take one step at `learning_rate_scale` × the learning rate."""
        gradients = torch.autograd.grad(loss, self._parameters)
        adam(
            [self._weights],
            [torch.cat([gradient.ravel() for gradient in gradients])],
            [self._first_moment],
            [self._second_moment],
            [],
            [self._step_count],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate_scale * self._learning_rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def get_state(self) -> dict[str, Any]:
        return {key: tensor.cpu().numpy() for key, tensor in self._get_stored_tensors().items()}

    def load_state(self, state: dict[str, Any]) -> None:
        for key, tensor in self._get_stored_tensors().items():
            tensor.copy_(torch.as_tensor(state[key]))

    def _get_stored_tensors(self) -> dict[str, Tensor]:
        return {"mean": self._first_moment, "square": self._second_moment, "steps": self._step_count}
