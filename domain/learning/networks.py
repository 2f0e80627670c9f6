"""Ensembles of multi-layer perceptrons, laid out for speed at small sizes.

At these sizes, dispatch overhead costs as much as the arithmetic. An ensemble therefore runs as one batched matrix
product per layer, and its parameters are views of one flat tensor, which Adam and the target update each process in
one call. Activations have the shape (members, features, batch), which makes a narrow output layer a cheap product.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, leaky_relu_

Regularizer = Callable[[Tensor], Tensor]
Layers = Sequence[tuple[Tensor, Tensor]]  # weight (members, outputs, inputs) and bias (members, outputs, 1)


class Network(nn.Module):
    """An ensemble of `member_count` perceptrons with layer widths `sizes` and LeakyReLU activations."""

    def __init__(self, sizes: Sequence[int], member_count: int, flat_weights: Tensor) -> None:
        """Wrap `flat_weights` without copying. Parameters are frozen until `requires_grad_` is called."""
        super().__init__()
        self.sizes, self.member_count, self.flat_weights = tuple(sizes), member_count, flat_weights
        shapes = _compute_parameter_shapes(sizes, member_count)
        chunks = torch.split(flat_weights, [math.prod(shape) for shape in shapes])
        # `.data` gives each parameter its own version counter, so `flat_weights` stays outside autograd.
        parameters = [nn.Parameter(chunk.view(shape).data, False) for chunk, shape in zip(chunks, shapes, strict=True)]
        for index, parameter in enumerate(parameters):
            self.register_parameter(f"{('weight', 'bias')[index % 2]}_{index // 2}", parameter)
        self.layers: Layers = list(zip(parameters[::2], parameters[1::2], strict=True))

    @classmethod
    def create_random(
        cls,
        sizes: Sequence[int],
        member_count: int,
        output_bound: float,
        rng: np.random.Generator,
        device: torch.device,
    ) -> Self:
        """Draw hidden layers uniformly in ±1/√inputs, and the output layer in ±`output_bound`."""
        bounds = np.repeat([*(1 / np.sqrt(sizes[:-2])), output_bound], 2)
        shapes = _compute_parameter_shapes(sizes, member_count)
        chunks = [rng.uniform(-bound, bound, shape).ravel() for bound, shape in zip(bounds, shapes, strict=True)]
        return cls(sizes, member_count, torch.tensor(np.concatenate(chunks), dtype=torch.float32, device=device))

    def copy_frozen(self, device: torch.device | str | None = None) -> Network:
        return Network(self.sizes, self.member_count, self.flat_weights.to(device, copy=True))

    def fix_inputs(self, first_index: int, values: Tensor) -> Network:
        """Return a network without the inputs from `first_index` on that always have `values` (F,)."""
        (weight, bias), *later_layers = self.layers
        before, fixed, after = weight.detach().tensor_split([first_index, first_index + len(values)], dim=2)
        first_layer = torch.cat([before, after], dim=2), bias.detach() + fixed @ values[:, None]
        weights = torch.cat([part.detach().ravel() for layer in (first_layer, *later_layers) for part in layer])
        return Network((self.sizes[0] - len(values), *self.sizes[1:]), self.member_count, weights)

    def view_first_member(self) -> Layers:
        """Return live views of the first member's layers, which receive no gradients."""
        return [(weight.detach()[:1], bias.detach()[:1]) for weight, bias in self.layers]

    def forward(self, inputs: Tensor, regularize: Regularizer | None = None) -> Tensor:
        return apply_layers(self.layers, inputs, regularize)


def apply_layers(layers: Layers, inputs: Tensor, regularize: Regularizer | None = None) -> Tensor:
    """Map `inputs` (features, B) to (members, outputs, B), applying `regularize` before each LeakyReLU."""
    (weight, bias), *later_layers = layers
    activations = torch.baddbmm(bias, weight, inputs.expand(len(weight), -1, -1))
    for weight, bias in later_layers:
        # `regularize` may return a view, and autograd is slow to differentiate an in-place operation on one.
        hidden = leaky_relu(regularize(activations)) if regularize else leaky_relu_(activations)
        activations = torch.baddbmm(bias, weight, hidden)
    return activations


def create_regularizer(dropout: float, layer_norm: bool, rng: np.random.Generator) -> Regularizer | None:
    """Combine dropout and layer normalization as in DroQ's critics, which tolerate a high replay ratio."""

    def regularize(hidden: Tensor) -> Tensor:
        if dropout:
            mask = (rng.random(hidden.shape, np.float32) >= dropout) * np.float32(1 / (1 - dropout))
            hidden = hidden * torch.as_tensor(mask, device=hidden.device)
        return _normalize_features(hidden) if layer_norm else hidden

    return regularize if dropout or layer_norm else None


def _normalize_features(hidden: Tensor) -> Tensor:
    """Layer-normalize (members, features, B). Batch norm's kernel reduces the first axis, which saves a copy."""
    member_count, feature_count, _ = hidden.shape
    columns = torch.batch_norm(hidden.transpose(0, 1).flatten(1), None, None, None, None, True, 0.0, 1e-5, False)
    return columns.view(feature_count, member_count, -1).transpose(0, 1)


def _compute_parameter_shapes(sizes: Sequence[int], member_count: int) -> list[tuple[int, int, int]]:
    """Return the shapes of the weight and the bias of each layer, in storage order."""
    return [(member_count, outputs, width) for inputs, outputs in itertools.pairwise(sizes) for width in (inputs, 1)]
