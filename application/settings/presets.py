"""Named sets of settings. Each lists only what differs from the defaults."""

from typing import Any

from application.settings.published import H5, PUBLISHED, override_sections
from application.settings.searches import SEARCH_PRESETS

Table = dict[str, Any]

# The thesis's game and learner, with its hyperparameters h5.
_ORIGINAL: Table = {
    **H5,
    "seed": 777,
    "training": {**H5["training"], "saved_policy": "final"},  # the thesis evaluates its final policy
    "game": {
        "period": 0.32,  # its longest episode, of 100 steps, took 31.7 s
        "observation": [
            "joint_angles",
            "effector_position",
            "sightings",
            "joint_change",
            "sighting_changes",
            "step_delay",
        ],
    },
    "reward": {
        "target": "box",
        "steps_to_win": 2,
        "win": 50,
        "on_target": 5,
        "miss_cost": 0,
        "last_step_terminal": True,
    },
}

# The defaults for training episodes that are played one at a time, and so are a hundred times scarcer.
SINGLE_WORLD: Table = {
    "game": {
        "observation": ["joint_angles", "cup_pose", "ball_position", "ball_velocity", "ball_in_cup_frame"],
        "filter_tick": 0.005,
    },
    "reward": {"miss_cost": 2, "calming_cost": 0},
    "rehearsal": {"further_steps": 15_000},
    "learner": {"batch_size": 128, "discount": 0.8, "initial_value": -10, "n_step": 3, "cloning_weight": 0},
    "replay": {"capacity": 500_000, "example_share": 0.1, "catch_steps": 6},
    "training": {
        "episodes": 50_000,
        "steps": 120_000,
        "random_steps": 4000,
        "planned_openings": 10,
        "planned_steps": [6],
        "opening_share": 0.9,
        "opening_steps": 10,
        "updates_per_step": 0.4,
        "exploration_noise": 0.2,
        "settle_steps": 90_000,
        "restarts": 2,
        "test_every": 500,
        "pass_rate": 0.99,
        "pass_first_attempt_rate": 0,
    },
}

# The defaults of a rehearsal that practises in batches. The layers are those of the pretrained networks.
BATCHED_REHEARSAL: Table = {"learner": {"hidden": [128, 128]}, "training": {"steps": 400_000, "test_every": 50_000}}

_REHEARSE: Table = {
    "rehearsal": {"enabled": True},
    "training": {
        "episodes": 10,
        "test_episodes": 200,
        "pass_rate": 0,  # a test that stops early cannot rank two good policies
        "patience": 2,
    },
}

# Trains only on the robot's episodes, and uses few of them for tests.
_DIRECT: Table = {
    "learner": {"cloning_weight": 1},
    "training": {
        "practice_worlds": 0,
        "episodes": 200,
        "pretraining_updates": 2000,
        "random_steps": 0,
        "opening_share": 0,
        "restarts": 0,
        "settle_steps": 0,
        "planned_openings": 0,
        "updates_per_step": 1,
        "test_every": 40,
        "test_episodes": 10,
        "pass_rate": 0,
    },
}

# 200 short episodes: explores with planned initial action sequences, then clones its own successful episodes.
_OPENINGS: Table = {
    "learner": {"cloning_weight": 10},
    "replay": {"example_share": 0.4, "catch_steps": 10},
    "training": {
        "practice_worlds": 0,
        "episodes": 200,
        "learn_from_demos": False,
        "random_steps": 1200,
        "planned_openings": 8,
        "planned_steps": [6, 7, 8],
        "opening_share": 1,
        "exploration_noise": 0.07,
        "updates_per_step": 3,
        "restarts": 0,
        "settle_steps": 0,
        "pass_rate": 0,
    },
}

PRESETS: dict[str, Table] = {
    "default": {},
    "rehearse": _REHEARSE,
    "direct": _DIRECT,
    "openings": _OPENINGS,
    "original": _ORIGINAL,
    **PUBLISHED,
    **SEARCH_PRESETS,
}
PHYSICAL_DEFAULT_PRESET = "rehearse"  # the preset `default` plays thousands of episodes, too many for a robot


def _create_tracker_settings(noise: list[float], dropout: float) -> Table:
    return {"model": {"tracker_noise": noise}, "sim": {"tracker_noise": noise, "tracker_dropout": dropout}}


_IDEAL_PARTS: Table = {
    "joint_play_deg": [0] * 5,
    "motor_torque": 0,
    "sway_frequency": 0,
    "camera_rate": 0,
    "blur_loss": 0,
}
# The defaults without the imperfections of a real NAO.
_STANDARD: Table = {
    "model": {**_IDEAL_PARTS, "rocking_chance": 0.5, "command_delay": 0.01, "command_jitter": 0.006},
    "sim": {**_IDEAL_PARTS, "rocking": 0, "command_cycle": 0, "camera_width": 0, "range_bias": 0},
}
RIGS: dict[str, Table] = {
    "realistic": {},
    "standard": _STANDARD,
    "easy": override_sections(
        _STANDARD,
        rig={"string_length": 0.14, "cup_base_radius": 0.048, "cup_rim_radius": 0.06, "ball_radius": 0.025},
        **_create_tracker_settings([0.01, 0.002, 0.002], 0.02),
    ),
    "hard": override_sections(
        _STANDARD,
        rig={"string_length": 0.20, "cup_base_radius": 0.036, "cup_rim_radius": 0.042},
        **_create_tracker_settings([0.03, 0.006, 0.006], 0.1),
    ),
    "slow-link": override_sections(_STANDARD, game={"period": 0.31}, sim={"read_time": [0.14, 0.16]}),
}
