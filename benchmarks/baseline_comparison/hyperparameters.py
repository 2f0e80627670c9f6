"""Hyperparameters of the baselines."""

from typing import Any

from application.settings.schema import Settings

Table = dict[str, Any]

# hyperparams/td3.yml and sac.yml of RL Zoo 2.9.2.
_TD3: Table = {
    "gamma": 0.98,
    "buffer_size": 200_000,
    "learning_starts": 10_000,
    "learning_rate": 1e-3,
    "policy_kwargs": {"net_arch": [400, 300]},
}
_SAC_LANDER: Table = {
    "learning_rate": lambda remaining: 7.3e-4 * remaining,
    "tau": 0.01,
    "learning_starts": 10_000,
    "policy_kwargs": {"net_arch": [400, 300]},
}
ZOO_STEPS = 500_000  # duration of that learning rate's linear decay
TD3_NOISE = 0.1

# RL Zoo optimizes the final score. These values, adapted from naocup's defaults, reduce the time to the target score.
_FAST: Table = {
    "policy_kwargs": {"net_arch": [64, 64]},
    "batch_size": 128,
    "learning_rate": 3e-3,
    "tau": 0.05,
    "n_steps": 3,
    "train_freq": 8,
    "gradient_steps": 8,
}
_FAST_BY_TASK: dict[str, Table] = {
    "pendulum": {"gamma": 0.98, "learning_starts": 400},
    "lander": {"gamma": 0.99, "learning_starts": 1000, "learning_rate": 1e-3, "tau": 0.02},
    "single-world game": {"gamma": 0.8, "learning_starts": 4000, "learning_rate": 1e-3},
}

_VECTOR_STEPS_PER_ROLLOUT = 10  # SBX compiles all the updates that follow a rollout into one call
_VECTOR_BUFFER_SIZE = 300_000  # larger than naocup's, which stores the ends of catches separately
_VECTOR_TD3_NOISE = 0.2  # twice naocup's, which starts from a planned swing
_INITIAL_ENTROPY_COEFFICIENT = 0.01  # the default of 1 would outweigh rewards of -0.02 to 1


def get_hyperparameters(task: str, algorithm: str, *, zoo: bool) -> Table:
    if not zoo:
        return {**_FAST, **_FAST_BY_TASK[task]}
    if algorithm == "td3":
        return _TD3
    return {"learning_rate": 1e-3} if task == "pendulum" else _SAC_LANDER


def derive_vector_hyperparameters(name: str, settings: Settings, world_count: int) -> Table:
    """Return the arguments of the baseline `name` that match naocup's `settings` on `world_count` worlds."""
    learner, training = settings.learner, settings.training
    updates_per_target_update = learner.actor_every if name == "sb3-td3" else 1
    arguments: Table = {
        "policy_kwargs": {"net_arch": list(learner.hidden)},
        "batch_size": learner.batch_size,
        "gamma": learner.discount,
        "n_steps": learner.n_step,
        "tau": 1 - (1 - learner.target_rate) ** (updates_per_target_update / learner.target_every),
        "buffer_size": _VECTOR_BUFFER_SIZE,
        "learning_starts": training.random_steps,
        "train_freq": _VECTOR_STEPS_PER_ROLLOUT,
        "gradient_steps": round(training.updates_per_step * _VECTOR_STEPS_PER_ROLLOUT * world_count),
        "device": "cpu",
    }
    if name.startswith("sbx"):
        arguments |= {"learning_rate": learner.actor_learning_rate, "qf_learning_rate": learner.critic_learning_rate}
    else:
        arguments["learning_rate"] = (learner.actor_learning_rate + learner.critic_learning_rate) / 2
    if name != "sb3-sac":
        arguments["policy_delay"] = learner.actor_every
    if name.endswith("sac"):
        return arguments | {"ent_coef": f"auto_{_INITIAL_ENTROPY_COEFFICIENT}"}
    smoothing = {"target_policy_noise": learner.target_noise, "target_noise_clip": learner.target_noise_clip}
    return arguments | smoothing | {"action_noise": _VECTOR_TD3_NOISE}
