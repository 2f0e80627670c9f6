"""Defaults for Gymnasium tasks. They override the game's defaults; presets and explicit settings override them."""

import attrs

from application.settings.presets import Table
from application.settings.published import TD3, override_sections

_ANY_TASK = override_sections(
    TD3,
    learner={
        "hidden": [128, 128],
        "normalise": True,
        "layer_norm": True,
        "batch_size": 128,
        "updates_per_draw": 8,
        "n_step": 5,
        "n_step_weight": 1,
        "actor_learning_rate": 1e-3,
        "critic_learning_rate": 3e-3,
        "saturation_penalty": 0.03,
        "target_rate": 0.4,
        "target_every": 8,
        "target_noise": 0.1,
        "target_noise_clip": 0.25,
    },
    training={
        "episodes": 1_000_000,
        "steps": 100_000,
        "updates_per_step": 0.5,
        "exploration_noise": 0.4,
        "noise_correlation": 0.9,
        "settle_steps": 50_000,
        "test_every": 25,
        "test_episodes": 10,
        "same_test_starts": True,
        "pass_rate": 0,
        "film": False,
    },
)
_WITH_DEMONSTRATIONS: Table = {
    "learner": {"cloning_weight": 5, "saturation_penalty": 0.003},
    "replay": {"example_share": 0.25},
    "training": {"random_steps": 0, "pretraining_updates": 3000, "exploration_noise": 0.25},
}


@attrs.frozen
class _TaskDefaults:
    base: Table = attrs.field(factory=dict)
    demonstrated: Table = attrs.field(factory=dict)


# Short episodes give more swing-ups for the steps. Below a discount of 0.99, even the best policy scores -140.
_PENDULUM = _TaskDefaults(
    {
        "learner": {
            "hidden": [64, 64],
            "critics": 1,
            "discount": 0.995,
            "initial_value": -400,
            "n_step": 4,
            "actor_learning_rate": 2e-3,
            "critic_learning_rate": 0.015,
            "saturation_penalty": 0.06,
            "target_rate": 0.8,
            "target_noise": 0,
        },
        "replay": {"priority_exponent": 0.3},
        "training": {
            "steps": 12_000,
            "random_steps": 600,
            "opening_share": 0.95,
            "opening_steps": 40,
            "updates_per_step": 1.5,
            "exploration_noise": 0.6,
            "settle_steps": 10_000,
            "test_episodes": 20,
        },
    },
    {
        "learner": {"cloning_weight": 1, "saturation_penalty": 0.03},
        "replay": {"example_share": 0.1},
        "training": {"pretraining_updates": 500, "exploration_noise": 0.6},
    },
)

# Without strong, temporally correlated noise, the policy converges to hovering and never samples a landing.
_LANDER = _TaskDefaults(
    {
        "learner": {
            "hidden": [64, 64],
            "discount": 0.995,
            "n_step": 8,
            "critic_learning_rate": 5e-3,
            "saturation_penalty": 0.3,
        },
        "training": {
            "opening_share": 1,
            "opening_steps": 300,
            "exploration_noise": 0.7,
            "noise_correlation": 0.97,
            "settle_steps": 80_000,
            "test_every": 40,
        },
    },
    {
        "learner": {"critic_learning_rate": 3e-3, "cloning_weight": 4},
        "replay": {"example_share": 0.15},
        "training": {
            "steps": 70_000,
            "opening_steps": 400,
            "noise_correlation": 0.7,
            "settle_steps": 50_000,
            "test_every": 55,
            "test_episodes": 40,
        },
    },
)

_SPARSE_LANDER = _TaskDefaults(
    {
        "learner": {"hidden": [64, 64], "discount": 0.995, "initial_value": 50, "n_step": 30, "target_noise": 0.2},
        "training": {"steps": 40_000, "settle_steps": 15_000, "test_every": 40},
    },
    {"learner": {"cloning_weight": 30}},
)

_DEFAULTS_BY_TASK = {
    "Pendulum-v1": _PENDULUM,
    "LunarLanderContinuous-v3": _LANDER,
    "SparseLunarLander-v0": _SPARSE_LANDER,
}


def get_task_defaults(env: str, demonstrated: bool) -> list[Table]:
    """Return the default settings layers for `env`, in increasing precedence."""
    defaults = _DEFAULTS_BY_TASK.get(env.rpartition(":")[2], _TaskDefaults())
    return [_ANY_TASK, defaults.base, *([_WITH_DEMONSTRATIONS, defaults.demonstrated] if demonstrated else [])]
