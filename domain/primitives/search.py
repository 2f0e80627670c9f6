"""Episodic policy search on a movement primitive. The six algorithms differ in their noise and their update rule."""

from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats
from domain.episode import Episode
from domain.errors import DivergedError
from domain.primitives import updates
from domain.primitives.dmp import compute_features
from domain.primitives.movement import Movement
from domain.primitives.settings import SearchSettings

_WEIGHT_NOISE_LEARNERS = ("power", "finite-differences")  # the others add noise to every step's forcing term
_GRADIENT_ESTIMATORS = {
    "reinforce": updates.compute_reinforce_gradient,
    "gpomdp": updates.compute_gpomdp_gradient,
    "enac": updates.compute_natural_gradient,
}


class Search:
    def __init__(self, settings: SearchSettings, movement: Movement) -> None:
        self._settings, self._movement = settings, movement
        self._features = compute_features(movement.steps, len(movement.primitive.weights))
        self._samples: list[Floats] = []  # each rollout's weights (bases, D), or its forcing term (steps, D)
        self._rewards: list[Floats] = []  # (steps,) each
        self._pending_sample: Floats | None = None
        self.rollout_count = self.update_count = 0

    def get_policy(self) -> Movement:
        return self._movement

    def create_noisy_policy(self, rng: np.random.Generator) -> Movement:
        """Return a perturbed movement, to which the next `add_episode` attributes its rewards."""
        weights, deviation = (
            self._weights,
            self._settings.noise * self._settings.compute_decay_factor(self.rollout_count),
        )
        if self._settings.learner in _WEIGHT_NOISE_LEARNERS:
            self._pending_sample = rng.normal(weights, deviation)
            return self._movement.replace_weights(self._pending_sample)
        # Per-step noise averages out over a basis function's width, so it is scaled by sqrt(steps per basis).
        deviation *= np.sqrt(len(self._features) / len(weights))
        noise = rng.normal(0, deviation, self._movement.path.shape)
        self._pending_sample = self._features @ weights + noise
        return attrs.evolve(self._movement, noise=noise)

    def add_episode(self, episode: Episode) -> None:
        assert self._pending_sample is not None, "call create_noisy_policy first"
        if not np.isfinite(episode.rewards).all():
            raise DivergedError("A rollout's reward is not a finite number.")
        steps = self._movement.steps  # a throw's reward, and any reward after the movement, goes to the last step
        reward_steps = np.arange(len(episode)) + steps * self._movement.at_once
        self._rewards.append(np.bincount(reward_steps.clip(max=steps - 1), episode.rewards, steps).astype(float))
        self._samples.append(self._pending_sample)
        self._pending_sample = None
        self.rollout_count += 1
        if self.rollout_count % self._settings.batch == 0:
            self._update_weights()

    def _update_weights(self) -> None:
        settings = self._settings
        window = slice(-settings.batch if settings.uses_gradient else -settings.memory, None)
        self._samples, self._rewards = self._samples[window], self._rewards[window]
        compute_update = self._compute_gradient_update if settings.uses_gradient else self._compute_weighted_update
        self._movement = self._movement.replace_weights(
            compute_update(np.array(self._samples), np.array(self._rewards))
        )
        self.update_count += 1

    def _compute_weighted_update(self, samples: Floats, rewards: Floats) -> Floats:
        importance = updates.compute_importance_weights(rewards.sum(axis=1), self._settings.best)
        if self._settings.learner == "power":
            return updates.compute_power_update(self._weights, samples, importance)
        best_indices, steps = np.flatnonzero(importance), len(self._features)
        regression_data = (
            np.tile(self._features, (len(best_indices), 1)),
            samples[best_indices].reshape(-1, samples.shape[2]),
        )
        return updates.solve_reward_weighted_regression(
            self._weights, *regression_data, importance[best_indices].repeat(steps)
        )

    def _compute_gradient_update(self, samples: Floats, rewards: Floats) -> Floats:
        """Return the weights after a normalized gradient step, whose size is independent of reward and noise scale."""
        settings, weights = self._settings, self._weights
        if settings.learner in _WEIGHT_NOISE_LEARNERS:
            gradient = updates.compute_finite_difference_gradient(
                (samples - weights).reshape(len(samples), -1), rewards.sum(axis=1)
            )
        else:
            scores = np.einsum("tb,ntd->ntbd", self._features, samples - self._features @ weights)
            gradient = _GRADIENT_ESTIMATORS[settings.learner](scores.reshape(*rewards.shape, -1), rewards)
        gradient_rms = float(np.sqrt(np.square(gradient).mean())) or 1.0
        step_size = settings.rate * settings.compute_decay_factor(self.rollout_count)
        return weights + step_size / gradient_rms * gradient.reshape(weights.shape)

    @property
    def _weights(self) -> Floats:
        return self._movement.primitive.weights

    def get_state(self) -> dict[str, Any]:
        history = {"tried": np.array(self._samples), "rewards": np.array(self._rewards)}
        return {
            "policy": self._movement.get_state(),
            **history,
            "rollouts": self.rollout_count,
            "updates": self.update_count,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self._samples, self._rewards = list(state["tried"]), list(state["rewards"])
        self.rollout_count, self.update_count = state["rollouts"], state["updates"]
