"""DDPGfD+TD3: an actor and critics that learn from 1-step and n-step returns out of a prioritized replay."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from domain.arrays import Floats32
from domain.episode import Episode, EpisodeBatch
from domain.learning.devices import select_device
from domain.learning.losses import (
    LossBatch,
    compute_actor_losses,
    compute_critic_losses,
    compute_plugin_loss,
    compute_td_targets,
    sample_smoothing_noise,
)
from domain.learning.networks import Network, apply_layers, create_regularizer
from domain.learning.normalizer import Normalizer
from domain.learning.optimizer import Optimizer
from domain.learning.policy import NetworkPolicy
from domain.learning.replay import ReplayBuffer, ReplaySample
from domain.learning.settings import LearnerSettings, ReplaySettings
from domain.plugin import ACTOR_LOSS, CRITIC_LOSS, PluginFunction, PluginSettings
from domain.reports import UpdateReport

_NORMALIZER_COUNT = 50_000  # observations, after which batches leave the normalizer unchanged
_ACTOR_OUTPUT_BOUND, _CRITIC_OUTPUT_BOUND = 3e-3, 3e-4  # bounds of the output layers' initial weights


class _Batch(NamedTuple):
    inputs: Tensor  # (observations + actions, B): normalized observations, then the stored actions
    targets: Tensor  # (H, B)
    importance_weights: Tensor  # (B,) divided by B
    examples: Floats32  # (B,) 1 or 0
    demonstrated: Floats32  # (B,) 1 or 0


class Learner:
    """Shapes: K batches per replay sample, B transitions per batch, H return horizons (1-step, then n-step)."""

    def __init__(
        self, settings: LearnerSettings, replay: ReplaySettings, observation_size: int, action_size: int, seed: int
    ) -> None:
        _raise_malloc_trim_threshold()
        self._settings, self._actor_priority = settings, replay.actor_priority
        self._rng = np.random.default_rng(seed)
        self._device = device = select_device(
            settings, observation_size + action_size, has_cuda=torch.cuda.is_available()
        )
        self._regularize = create_regularizer(settings.dropout, settings.layer_norm, self._rng)
        self._actor_term: PluginFunction | None = None
        self._critic_term: PluginFunction | None = None
        self.updates = 0
        self.normalizer = Normalizer.create_identity(observation_size)

        horizons = {1: 1.0}  # loss weight by step count
        if settings.n_step_weight:
            horizons[settings.n_step] = horizons.get(settings.n_step, 0.0) + settings.n_step_weight
        self._horizon_weights = torch.tensor(list(horizons.values()), device=device)[:, None]
        self.replay = ReplayBuffer(replay, observation_size, action_size, settings.discount, list(horizons))

        self._actor_sizes = (observation_size, *settings.hidden, action_size)
        self._critic_sizes = (observation_size + action_size, *settings.hidden, 1)
        self._initialize_networks()

    def _initialize_networks(self) -> None:
        settings, rng, device = self._settings, self._rng, self._device
        self.actor = Network.create_random(self._actor_sizes, 1, _ACTOR_OUTPUT_BOUND, rng, device)
        self.critics = Network.create_random(self._critic_sizes, settings.critics, _CRITIC_OUTPUT_BOUND, rng, device)
        _, output_bias = self.critics.layers[-1]
        output_bias += settings.initial_value
        self.target_actor, self.target_critics = self.actor.copy_frozen(), self.critics.copy_frozen()
        self._first_critic = self.critics.view_first_member()
        self._actor_optimizer = Optimizer(self.actor, settings.actor_learning_rate, settings.weight_decay)
        self._critic_optimizer = Optimizer(self.critics, settings.critic_learning_rate, settings.weight_decay)

    def set_loss_terms(self, plugin: PluginSettings) -> None:
        """Also minimize the loss terms of `plugin`. They enter neither the priorities nor the reported losses."""
        self._actor_term, self._critic_term = plugin.get_function(ACTOR_LOSS), plugin.get_function(CRITIC_LOSS)

    def reinitialize(self) -> None:
        """Draw new networks and drop the agent's transitions. Demonstrations and the normalizer are kept."""
        self._initialize_networks()
        self.replay.delete_agent_transitions()

    def add_episode(self, episode: Episode, *, demonstration: bool = False) -> None:
        (self.replay.add_demonstration if demonstration else self.replay.add_episode)(episode)
        if self._settings.normalise:
            self.normalizer = self.normalizer.merge_observations(episode.observations)

    def add_batch(self, episodes: EpisodeBatch) -> None:
        self.replay.add_batch(episodes)
        if self._settings.normalise and self.normalizer.count < _NORMALIZER_COUNT:
            self.normalizer = self.normalizer.merge_observations(episodes.observations)

    def get_policy(self) -> NetworkPolicy:
        return NetworkPolicy(self.actor.copy_frozen("cpu"), self.normalizer)

    def load_weights(self, policy: NetworkPolicy, critics: Floats32 | None) -> None:
        """Copy the actor and normalizer of `policy`, and the flat weights `critics` unless they are None."""
        self.normalizer = policy.normalizer
        for network in (self.actor, self.target_actor):
            network.flat_weights.copy_(policy.actor.flat_weights)
        if critics is not None:
            for network in (self.critics, self.target_critics):
                network.flat_weights.copy_(self._to_tensor(critics))

    def update(self, learning_rate_scale: float = 1.0) -> UpdateReport:
        """Sample `updates_per_draw` batches at once, and make one update on each."""
        settings = self._settings
        sample = self.replay.sample_batches(settings.updates_per_draw, settings.batch_size, self._rng)
        critic_losses, actor_losses = [], {}
        for index, batch in enumerate(self._prepare_batches(sample)):
            self.updates += 1
            stored_values, losses = self._update_critics(batch, learning_rate_scale)
            critic_losses.append(losses)
            is_actor_due = self.updates % settings.actor_every == 0
            if is_actor_due or self._actor_priority:
                losses = self._compute_actor_losses(batch, stored_values)
                if is_actor_due:
                    loss = self._sum_losses(losses, batch, self._actor_term)
                    self._actor_optimizer.minimize_loss(loss, learning_rate_scale)
                actor_losses[index] = losses.detach()
            if self.updates % settings.target_every == 0:
                self._update_target_networks()
        return self._update_priorities(sample, critic_losses, actor_losses)

    def _prepare_batches(self, sample: ReplaySample) -> Iterator[_Batch]:
        observations = self.normalizer(sample.observations)
        inputs = self._to_tensor(np.concatenate([observations[0], sample.actions], axis=-1)).mT
        targets = self._compute_targets(observations[1:], sample).transpose(0, 1)
        importance_weights = self._to_tensor(sample.weights / sample.weights.shape[1])
        return map(_Batch, inputs, targets, importance_weights, sample.examples, sample.demonstrated, strict=True)

    @torch.no_grad()
    def _compute_targets(self, bootstrap_observations: Floats32, sample: ReplaySample) -> Tensor:
        """Return the TD targets (H, K, B) for normalized `bootstrap_observations` (H, K, B, observations)."""
        settings, observations = self._settings, self._to_tensor(bootstrap_observations).flatten(0, 2).T
        actions = self.target_actor.forward(observations)[0].tanh_()
        noise = sample_smoothing_noise(self._rng, actions.shape, settings.target_noise, settings.target_noise_clip)
        actions.add_(self._to_tensor(noise)).clamp_(-1, 1)
        values = self.target_critics.forward(torch.cat([observations, actions]), self._regularize)
        reward_sums, discounts = self._to_tensor(sample.reward_sums), self._to_tensor(sample.discounts)
        return compute_td_targets(reward_sums, discounts, values.view(-1, *reward_sums.shape))

    def _update_critics(self, batch: _Batch, learning_rate_scale: float) -> tuple[Tensor, Tensor]:
        """Return the values (critics, 1, B) and the losses (B,) from before the step."""
        values = self.critics.forward(batch.inputs, self._regularize)
        losses = compute_critic_losses(values, batch.targets, self._horizon_weights)
        self._critic_optimizer.minimize_loss(self._sum_losses(losses, batch, self._critic_term), learning_rate_scale)
        return values, losses.detach()

    def _sum_losses(self, losses: Tensor, batch: _Batch, plugin_term: PluginFunction | None) -> Tensor:
        """Return the scalar to minimize: the importance-weighted mean of `losses` (B,), plus `plugin_term`."""
        loss = losses.dot(batch.importance_weights)
        return loss + compute_plugin_loss(plugin_term, self._create_loss_batch(batch)) if plugin_term else loss

    def _create_loss_batch(self, batch: _Batch) -> LossBatch:
        regularize = create_regularizer(0.0, self._settings.layer_norm, self._rng)
        observations, actions = (part.T.clone() for part in batch.inputs.tensor_split([self.actor.sizes[0]]))
        return LossBatch(
            observations,
            actions,
            is_demonstration=self._to_tensor(batch.demonstrated) > 0,
            actor=lambda inputs: self.actor.forward(inputs.T)[0].tanh().T,
            critics=lambda *inputs: self.critics.forward(torch.cat(inputs, dim=1).T, regularize)[:, 0].T,
            rng=self._rng,
            update_count=self.updates,
        )

    def _compute_actor_losses(self, batch: _Batch, stored_values: Tensor) -> Tensor:
        settings = self._settings
        observations, stored_actions = batch.inputs.tensor_split([self.actor.sizes[0]])
        pre_activations = self.actor.forward(observations).squeeze(0)
        actions = pre_activations.tanh()
        values = apply_layers(self._first_critic, torch.cat([observations, actions]), self._regularize).view(-1)
        cloning_mask = None
        if settings.cloning_weight:
            cloning_mask = self._to_tensor(batch.examples)
            if settings.q_filter:
                cloning_mask = cloning_mask * (stored_values[0, 0] > values)
        return compute_actor_losses(settings, pre_activations, actions, values, stored_actions, cloning_mask)

    def _update_target_networks(self) -> None:
        self.target_actor.flat_weights.lerp_(self.actor.flat_weights, self._settings.target_rate)
        self.target_critics.flat_weights.lerp_(self.critics.flat_weights, self._settings.target_rate)

    def _update_priorities(
        self, sample: ReplaySample, critic_losses: list[Tensor], actor_losses: dict[int, Tensor]
    ) -> UpdateReport:
        """Set the priorities of `sample` from the losses (B,) of its batches, and report their sums."""
        critic_array = torch.stack(critic_losses).cpu().numpy()
        actor_arrays = {index: losses.cpu().numpy() for index, losses in actor_losses.items()}
        priorities = critic_array.astype(np.float64)
        if self._actor_priority:
            priorities += self._actor_priority * np.square(list(actor_arrays.values()), dtype=np.float64)
        self.replay.update_priorities(sample.slots.ravel(), priorities.ravel())
        batch_count, batch_size = sample.slots.shape
        actor_loss = sum(float(losses @ sample.weights[index]) for index, losses in actor_arrays.items())
        return UpdateReport(
            updates=batch_count,
            critic_loss=float(np.vdot(critic_array, sample.weights)) / batch_size,
            actor_updates=len(actor_arrays),
            actor_loss=actor_loss / batch_size,
            demonstrations=float(sample.demonstrated.sum()),
        )

    def get_state(self) -> dict[str, Any]:
        return {
            "sizes": [self._actor_sizes[0], self._actor_sizes[-1]],
            "networks": [network.flat_weights.cpu().numpy() for network in self._list_networks()],
            "optimisers": [self._actor_optimizer.get_state(), self._critic_optimizer.get_state()],
            "replay": self.replay.get_state(),
            "normaliser": self.normalizer.get_state(),
            "random": self._rng.bit_generator.state,
            "updates": self.updates,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        for network, weights in zip(self._list_networks(), state["networks"], strict=True):
            network.flat_weights.copy_(self._to_tensor(weights))
        self._actor_optimizer.load_state(state["optimisers"][0])
        self._critic_optimizer.load_state(state["optimisers"][1])
        self.replay.load_state(state["replay"])
        self.normalizer = Normalizer(*state["normaliser"])
        self._rng.bit_generator.state = state["random"]
        self.updates = state["updates"]

    @staticmethod
    def extract_critics(state: dict[str, Any]) -> tuple[Floats32, Normalizer]:
        _, critics, *_ = state["networks"]
        return critics, Normalizer(*state["normaliser"])

    def _list_networks(self) -> list[Network]:
        return [self.actor, self.critics, self.target_actor, self.target_critics]

    def _to_tensor(self, array: Floats32) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _raise_malloc_trim_threshold() -> None:
    """Free one large block, which raises glibc's dynamic trim threshold and avoids page faults in every update."""
    np.empty(30_000_000, np.uint8)
