"""Operational-space control, learned by reward-weighted regression (Peters and Schaal, 2007).

Each step is a sample of the map from end-effector acceleration to torque. For a redundant arm that map is not unique,
and the mean of solutions from different poses is not a solution. The map is linear near one pose, and a reward for low
effort makes the local models select consistent solutions.

An observation holds the J joint angles, the J joint velocities, the target acceleration and the last achieved one.
"""

import functools
from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats, Floats32
from domain.episode import Episode
from domain.primitives.settings import SearchSettings
from domain.primitives.updates import solve_reward_weighted_regression

_MIN_CENTER_DISTANCE = 1.5  # in kernel widths
_MAX_MODEL_COUNT = 100
_PRIOR_STRENGTH = 0.1  # in samples: regularizes each correction towards zero
_PASS_COUNT = 3


@attrs.frozen(eq=False)
class LocalModels:
    centers: Floats  # (M, J) rad
    weights: Floats  # (M, F, J): from features to actions
    width: float  # rad
    noise: float = 0.0
    rng: np.random.Generator | None = None

    def __call__(self, observation: Floats32) -> Floats32:
        action = self.predict_actions(
            _compute_features(*_split_observations(observation[None], self.centers.shape[1])[:3])
        )[0]
        if self.rng:
            action = self.rng.normal(action, self.noise)
        return np.asarray(action.clip(-1, 1), np.float32)

    def predict_actions(self, features: Floats) -> Floats:
        """Map `features` (N, F) to actions (N, J)."""
        exponents = self.compute_log_kernels(features[:, : self.centers.shape[1]])
        activations = np.exp(exponents - exponents.max(axis=0))
        actions: Floats = ((activations / activations.sum(axis=0))[..., None] * (features @ self.weights)).sum(axis=0)
        return actions

    def compute_log_kernels(self, angles: Floats) -> Floats:
        """Return the logarithm (M, N) of each kernel at `angles` (N, J)."""
        exponents: Floats = -0.5 * np.square((angles - self.centers[:, None]) / self.width).sum(axis=2)
        return exponents

    def get_state(self) -> dict[str, Any]:
        return {"centres": self.centers, "weights": self.weights, "width": self.width}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> LocalModels:
        return cls(state["centres"], state["weights"], state["width"])

    @classmethod
    def create_untrained(cls, observation: Floats32, joint_count: int, width: float) -> LocalModels:
        angles, velocities, target_accelerations, _ = _split_observations(observation[None], joint_count)
        return cls(
            angles,
            np.zeros((1, _compute_features(angles, velocities, target_accelerations).shape[1], joint_count)),
            width,
        )


class ControlSearch:
    def __init__(self, settings: SearchSettings, models: LocalModels) -> None:
        self._settings, self._models = settings, models
        self._samples: list[Floats] = []  # for each rollout, (T, F + J + 1): features, actions and the reward
        self.rollout_count = self.update_count = 0

    def get_policy(self) -> LocalModels:
        return self._models

    def create_noisy_policy(self, rng: np.random.Generator) -> LocalModels:
        noise = self._settings.noise * self._settings.compute_decay_factor(self.rollout_count)
        return attrs.evolve(self._models, noise=noise, rng=rng)

    def add_episode(self, episode: Episode) -> None:
        """Store the steps with hindsight relabelling: each action's target is the acceleration that it achieved."""
        angles, velocities, _, achieved = _split_observations(episode.observations, episode.actions.shape[1])
        features = _compute_features(angles[:-1], velocities[:-1], achieved[1:])
        # The predicted effort is the baseline, so that a large acceleration is not penalized.
        excess_effort = (np.square(episode.actions) - np.square(self._models.predict_actions(features))).sum(axis=1)
        rewards = np.exp(-(excess_effort / (excess_effort.std() or 1.0)).clip(-2, 2))
        samples = np.column_stack([features, episode.actions, rewards])
        self._samples = [*self._samples[1 - self._settings.memory :], samples]
        self.rollout_count += 1
        if self.rollout_count % self._settings.batch == 0:
            self._update_models()

    def _update_models(self) -> None:
        """Initialize every model with a global fit, and then fit the residuals of their mixture in several passes."""
        table, zero_weights = np.concatenate(self._samples), np.zeros_like(self._models.weights[0])
        features, actions, rewards = table[:, : len(zero_weights)], table[:, len(zero_weights) : -1], table[:, -1]
        angles = features[:, : actions.shape[1]]
        prior_precision = _PRIOR_STRENGTH * (features.T @ features / len(features) + np.eye(len(zero_weights)))
        centers, global_weights = (
            self._select_centers(angles),
            solve_reward_weighted_regression(zero_weights, features, actions, rewards, prior_precision),
        )
        models = LocalModels(centers, np.array([global_weights] * len(centers)), self._settings.model_width)
        importances = np.exp(models.compute_log_kernels(angles)) * rewards
        for _ in range(_PASS_COUNT):
            residuals = actions - models.predict_actions(features)
            corrections = [
                solve_reward_weighted_regression(zero_weights, features, residuals, importance, prior_precision)
                for importance in importances
            ]
            models = attrs.evolve(models, weights=models.weights + corrections)
        self._models = models
        self.update_count += 1

    def _select_centers(self, angles: Floats) -> Floats:
        """Greedily select centers (M, J) from `angles` (N, J), starting with the last row."""
        centers: list[Floats] = []
        while len(angles) and len(centers) < _MAX_MODEL_COUNT:
            centers.append(angles[-1])
            angles = angles[
                np.linalg.norm(angles - angles[-1], axis=1) > _MIN_CENTER_DISTANCE * self._settings.model_width
            ]
        return np.array(centers)

    def get_state(self) -> dict[str, Any]:
        counts = {"rollouts": self.rollout_count, "updates": self.update_count}
        return {"policy": self._models.get_state(), "samples": self._samples, **counts}

    def load_state(self, state: dict[str, Any]) -> None:
        self._samples, self.rollout_count, self.update_count = state["samples"], state["rollouts"], state["updates"]


def _split_observations(observations: Floats32, joint_count: int) -> tuple[Floats, Floats, Floats, Floats]:
    values, middle = observations.astype(np.float64), joint_count + observations.shape[1] // 2
    return (
        values[:, :joint_count],
        values[:, joint_count : 2 * joint_count],
        values[:, 2 * joint_count : middle],
        values[:, middle:],
    )


def _compute_features(angles: Floats, velocities: Floats, accelerations: Floats) -> Floats:
    """Return features (N, F). At a fixed pose, rigid-body torques are linear in accelerations and velocity products."""
    first, second = _get_index_pairs(velocities.shape[1])
    products = velocities[:, first] * velocities[:, second]
    return np.concatenate([angles, velocities, products, accelerations, np.ones((len(angles), 1))], axis=1)


_get_index_pairs = functools.cache(np.triu_indices)
