"""Presets of published algorithms. Each sets every learner key, so it is identical on the game and on any task."""

from typing import Any

_Table = dict[str, Any]


def override_sections(base: _Table, **sections: _Table) -> _Table:
    return {name: {**base.get(name, {}), **sections.get(name, {})} for name in {**base, **sections}}


# Fujimoto et al. 2018. All game-specific options are disabled.
TD3: _Table = {
    "learner": {
        "hidden": [256, 256],
        "critics": 2,
        "normalise": False,
        "layer_norm": False,
        "dropout": 0,
        "batch_size": 256,
        "updates_per_draw": 2,
        "discount": 0.99,
        "initial_value": 0,
        "n_step": 1,
        "n_step_weight": 0,
        "actor_learning_rate": 3e-4,
        "critic_learning_rate": 3e-4,
        "weight_decay": 0,
        "actor_every": 2,
        "value_weight": 1,
        "cloning_weight": 0,
        "q_filter": False,
        "saturation_penalty": 0,
        "target_rate": 0.005,
        "target_every": 2,
        "target_noise": 0.2,
        "target_noise_clip": 0.5,
    },
    "replay": {
        "example_share": 0,
        "catch_steps": 0,
        "replace_demonstrations": False,
        "priority_exponent": 0,
        "importance_exponent": 0,
        "actor_priority": 0,
        "base_priority": 1e-4,
        "demonstration_priority": 0,
    },
    "training": {
        "practice_worlds": 0,
        "teacher_demos": 0,
        "pretraining_updates": 0,
        "random_steps": 1000,
        "planned_openings": 0,
        "opening_share": 0,
        "updates_per_step": 1,
        "exploration_noise": 0.1,
        "noise_correlation": 0,
        "settle_steps": 0,
        "restarts": 0,
    },
}

# Lillicrap et al. 2016: TD3 without its second critic, its delay and its target noise.
_DDPG = override_sections(
    TD3, learner={"critics": 1, "updates_per_draw": 1, "actor_every": 1, "target_every": 1, "target_noise": 0}
)

# Vecerik et al. 2017, with the thesis's hyperparameters.
_DDPGFD = override_sections(
    _DDPG,
    learner={
        "hidden": [128, 128],
        "batch_size": 128,
        "n_step": 10,
        "n_step_weight": 1,
        "critic_learning_rate": 3e-3,
        "weight_decay": 1e-2,
        "target_rate": 1,
        "target_every": 10_000,
    },
    replay={"priority_exponent": 0.3, "importance_exponent": 1, "actor_priority": 1, "demonstration_priority": 1},
    training={
        "teacher_demos": 100,
        "pretraining_updates": 2000,
        "random_steps": 0,
        "updates_per_step": 5,
        "exploration_noise": 0.3,
    },
)

_CLONING = override_sections(
    _DDPG,
    learner={
        "hidden": [128, 128],
        "normalise": True,
        "batch_size": 128,
        "actor_learning_rate": 1e-3,
        "value_weight": 0,
        "cloning_weight": 1,
    },
    replay={"example_share": 1},
    training={
        "episodes": 0,
        "teacher_demos": 100,
        "pretraining_updates": 5000,
        "random_steps": 0,
        "updates_per_step": 0,
    },
)

# The thesis's DDPGfD+TD3. `episodes` includes 3 test episodes after every 10 training episodes.
_H1 = override_sections(
    _DDPGFD,
    learner={"critics": 2, "target_rate": 0.005, "target_every": 1, "target_noise": 0.2, "target_noise_clip": 0.1},
    training={"episodes": 265, "steps": 1_000_000, "test_every": 10, "test_episodes": 3, "pass_rate": 0},
)
H5 = override_sections(
    _H1, learner={"n_step": 20}, training={"episodes": 260, "pretraining_updates": 3000, "updates_per_step": 10}
)

PUBLISHED: dict[str, _Table] = {
    "h1": _H1,
    "h2": override_sections(_H1, learner={"hidden": [32, 32]}),
    "h3": override_sections(
        _H1,
        learner={"hidden": [256, 256], "n_step": 50},
        training={"episodes": 261, "pretraining_updates": 7000, "updates_per_step": 7, "exploration_noise": 0.1},
    ),
    "h4": override_sections(
        _H1,
        learner={"hidden": [256, 256], "n_step": 20, "weight_decay": 1e-4},
        training={"pretraining_updates": 4000, "updates_per_step": 3},
    ),
    "h5": H5,
    "ddpg": _DDPG,
    "td3": TD3,
    "ddpgfd": _DDPGFD,
    "cloning": _CLONING,
}
