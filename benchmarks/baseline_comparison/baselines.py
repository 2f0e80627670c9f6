"""TD3 and SAC from Stable-Baselines3 and SBX."""

import copy
import importlib
from collections.abc import Sequence

import gymnasium
import numpy as np
import torch._dynamo  # noqa: F401  otherwise the first optimizer imports it during timing
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from application.settings.schema import Settings
from benchmarks.baseline_comparison.evaluator import BatchPolicy, TimedEvaluator
from benchmarks.baseline_comparison.hyperparameters import TD3_NOISE, ZOO_STEPS, Table, get_hyperparameters
from benchmarks.baseline_comparison.tasks import TASKS
from domain.arrays import Floats32
from domain.episode import Episode

BASELINES = ("sbx-td3", "sbx-sac", "sb3-td3", "sb3-sac")
_MODULES = {"sb3": "stable_baselines3", "sbx": "sbx"}
_FIRST_SEED = 1_000_000  # of training episodes; disjoint from the evaluation seeds


def import_learner(name: str) -> type[OffPolicyAlgorithm]:
    """Return the class of `name`, LIBRARY-ALGORITHM[-zoo]. Only SBX imports JAX."""
    library, algorithm = name.split("-")[:2]
    if library == "sbx":
        # SBX waits for every result at once, so a dispatch thread only adds latency.
        importlib.import_module("jax").config.update("jax_cpu_enable_async_dispatch", False)
    return getattr(importlib.import_module(_MODULES[library]), algorithm.upper())


class BatchNormalNoise(VectorizedActionNoise):
    """Draws the noise of all sub-environments in one call, where the base class loops over them."""

    def __init__(self, deviation: float, shape: tuple[int, ...]) -> None:
        self._deviation, self._shape = deviation, shape

    def __call__(self) -> Floats32:
        return np.random.normal(0, self._deviation, self._shape).astype(np.float32)  # noqa: NPY002  the learner seeds it

    def reset(self, indices: object = None) -> None:
        """The noise has no state."""


class Baseline:
    def __init__(self, name: str, tasks: VecEnv, settings: Table, seed: int, *, normalize: bool) -> None:
        """`settings` are arguments of the learner's constructor, with `action_noise` as a standard deviation."""
        settings, self._uses_jax = copy.deepcopy(settings), name.startswith("sbx")
        self._normalizer = VecNormalize(tasks, norm_reward=False) if normalize else None
        if deviation := settings.pop("action_noise", TD3_NOISE if "td3" in name else 0):
            settings["action_noise"] = BatchNormalNoise(deviation, (tasks.num_envs, *tasks.action_space.shape))
        learner, seed = import_learner(name), _FIRST_SEED + seed * tasks.num_envs  # sub-environment i adds i
        self.model = learner("MlpPolicy", self._normalizer or tasks, seed=seed, **settings)
        self.model.set_logger(Logger(None, []))

    def pretrain(self, demonstrations: Sequence[Episode], updates: int) -> None:
        """Add `demonstrations` to the replay buffer and run `updates` gradient steps, which replace random actions."""
        model = self.model
        for episode in demonstrations:
            if self._normalizer:
                self._normalizer.obs_rms.update(episode.observations)
            steps = zip(episode.observations, episode.observations[1:], episode.actions, episode.rewards, strict=False)
            for number, step in enumerate(steps, 1):
                is_last = number == len(episode)
                model.replay_buffer.add(*step, is_last, [{"TimeLimit.truncated": is_last and not episode.terminated}])
        if demonstrations and updates:
            model.learning_starts = 0
            for _ in range(updates // model.gradient_steps):
                model.train(gradient_steps=model.gradient_steps, batch_size=model.batch_size)

    def predict_actions(self, observations: Floats32) -> Floats32:
        inputs = self._normalizer.normalize_obs(observations) if self._normalizer else observations
        return self.model.policy.scale_action(self.model.predict(inputs, deterministic=True)[0])

    def copy_policy(self) -> BatchPolicy:
        """Return the current policy. Calling it overwrites the model's actor, so call it only after training."""
        policy, statistics = self.model.policy, copy.deepcopy(self._normalizer.obs_rms)
        weights = policy.actor_state if self._uses_jax else copy.deepcopy(policy.actor.state_dict())

        def select_actions(observations: Floats32) -> Floats32:
            self._normalizer.obs_rms = statistics
            if self._uses_jax:
                policy.actor_state = weights
            else:
                policy.actor.load_state_dict(weights)
            return self.predict_actions(observations)

        return select_actions


def train_baseline(
    name: str, task_name: str, naocup_settings: Settings, demonstrations: Sequence[Episode], evaluator: TimedEvaluator
) -> None:
    """Train `name`, LIBRARY-ALGORITHM[-zoo], with the pretraining update count of `naocup_settings`."""
    import_learner(name)
    tasks = DummyVecEnv([lambda: gymnasium.make(TASKS[task_name].env_id)])
    settings = get_hyperparameters(task_name, name.split("-")[1], zoo=name.endswith("-zoo"))
    evaluator.start_timer()
    baseline = Baseline(name, tasks, settings, naocup_settings.seed, normalize=False)
    baseline.pretrain(demonstrations, naocup_settings.training.pretraining_updates)

    def evaluate_policy(*_: object) -> bool:
        evaluator.evaluate_if_due(baseline.model.num_timesteps, baseline.predict_actions)
        return True

    evaluate_policy()
    baseline.model.learn(ZOO_STEPS, callback=evaluate_policy)
