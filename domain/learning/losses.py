"""The targets and losses of DDPGfD+TD3. The learner differentiates these functions with autograd.

Shapes: B transitions, C critics, A action dimensions, H return horizons (1-step, then n-step).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import mse_loss

from domain.arrays import Floats32
from domain.learning.settings import LearnerSettings
from domain.plugin import PluginError, PluginFunction


def sample_smoothing_noise(rng: np.random.Generator, shape: tuple[int, ...], std: float, bound: float) -> Floats32:
    """Draw TD3's target policy noise clip(N(0, `std`), ±`bound`), independently for every element."""
    noise = rng.standard_normal(shape, np.float32) * np.float32(std)
    return noise.clip(-bound, bound)


def compute_td_targets(reward_sums: Tensor, discounts: Tensor, bootstrap_values: Tensor) -> Tensor:
    """Return y = R + γ^k min_c Q'_c.

    Args:
        reward_sums: R, the discounted rewards of the k steps taken, (H, ...).
        discounts: γ^k, or 0 after a terminal state, (H, ...).
        bootstrap_values: Q'_c, each target critic's value of the state after k steps, (C, H, ...).
    """
    return reward_sums.addcmul(discounts, bootstrap_values.amin(dim=0))


def compute_critic_losses(values: Tensor, targets: Tensor, horizon_weights: Tensor) -> Tensor:
    """Return Σ_c Σ_h λ_h (Q_c - y_h)² for each transition, (B,). Priorities are computed from it too.

    Args:
        values: Q_c, each critic's value of the stored action, (C, 1, B).
        targets: y_h, (H, B).
        horizon_weights: λ_h, (H, 1).
    """
    shape = (len(values), *targets.shape)
    squared_errors = mse_loss(values.expand(shape), targets.expand(shape), reduction="none")
    return (squared_errors * horizon_weights).sum(dim=(0, 1))


def compute_actor_losses(
    settings: LearnerSettings,
    pre_activations: Tensor,
    actions: Tensor,
    values: Tensor,
    stored_actions: Tensor,
    cloning_mask: Tensor | None,
) -> Tensor:
    """Return -w_v Q + w_s ‖u‖² + w_c m ‖μ - a‖² for each transition, (B,).

    Args:
        settings: Holds w_v = `value_weight`, w_s = `saturation_penalty` and w_c = `cloning_weight`.
        pre_activations: u, the actor's output before tanh, (A, B).
        actions: μ = tanh(u), (A, B).
        values: Q, the first critic's value of μ, (B,).
        stored_actions: a, the actions in the replay buffer, (A, B).
        cloning_mask: m, 1 where `stored_actions` is imitated and else 0, (B,). None omits the term.
    """
    losses = values * -settings.value_weight
    if settings.saturation_penalty:
        losses = losses.add((pre_activations * pre_activations).sum(dim=0), alpha=settings.saturation_penalty)
    if cloning_mask is not None:
        losses = losses + settings.cloning_weight * cloning_mask * (actions - stored_actions).square().sum(dim=0)
    return losses


class LossBatch(NamedTuple):
    """The argument of a plugin's loss term. The field names are public, and the batch axis comes first."""

    observations: Tensor  # (B, observations), normalized
    actions: Tensor  # (B, A) in [-1, 1], from the replay buffer
    is_demonstration: Tensor  # (B,) bool
    actor: Callable[[Tensor], Tensor]  # observations to actions (B, A)
    critics: Callable[[Tensor, Tensor], Tensor]  # observations and actions to values (B, C), without dropout
    rng: np.random.Generator  # part of the checkpoint
    update_count: int


def compute_plugin_loss(function: PluginFunction, batch: LossBatch) -> Tensor:
    """Return the finite scalar that `function` adds to a loss."""
    loss = function(batch)
    if not (isinstance(loss, Tensor) and loss.ndim == 0 and loss.is_floating_point()):
        actual = f"{loss.dtype} of shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise PluginError(f"{function.label} must return a scalar float tensor, such as a mean, not {actual}.")
    if not loss.isfinite():
        raise PluginError(f"{function.label} returned {loss.item()}, expected a finite value.")
    if not loss.requires_grad and loss.item():
        raise PluginError(f"{function.label} has no gradient. Compute it from batch.actor or batch.critics.")
    return loss
