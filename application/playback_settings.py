"""The settings under which a trained policy is evaluated, played, recorded or exported."""

from collections.abc import Callable, Sequence
from pathlib import Path

from application.plugins.validation import check_plugin_playable
from application.settings.layers import find_differences, is_snapshot, resolve, revise_settings
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.usage import (
    check_changes_used,
    check_keys_used,
    check_preset_used,
    list_overridden_keys,
    list_stated_keys,
)
from domain.errors import InputError
from domain.gym_trajectory import TaskSpace
from domain.learning.policy import NetworkPolicy
from domain.ports import Policy

_FIXED_KEYS = ("preset", "game.joints", "game.observation", "throw.space", "search.learner")
_UNUSED_SEED = "The setting seed would have no effect: it applies only to training. Use --seed."


def revise_playback_settings(
    run: Path,
    policy: Policy | None,
    training_settings: Settings,
    changes: Sequence[Table],
    get_task_space: Callable[[str], TaskSpace],
    *,
    allow_robots: bool = False,
    allow_seed: bool = False,
) -> Settings:
    """Apply `changes` to `training_settings`. Raise `InputError` for one that is unused or does not fit `policy`.

    Without `allow_robots`, a run of a physical backend moves to the simulator. `run` only appears in messages.
    `policy` is None if the caller validates its sizes.
    """
    if training_settings.is_physical and not allow_robots:
        changes = ({"backend": "sim"}, *changes)
    settings = revise_settings(training_settings, *changes)
    for key in find_differences(training_settings, settings):
        if key in _FIXED_KEYS:
            raise InputError(f"The policy of {run} was trained for its {key}, so that cannot change. Train a new one.")
    if (stored_plugin := training_settings.plugin).observation_digest != settings.plugin.observation_digest:
        raise InputError(
            f"The policy of {run} was trained for other observation features. "
            + stored_plugin.describe_mismatch(settings.plugin)
        )
    if stored_plugin.sha256 != settings.plugin.sha256:
        check_plugin_playable(settings.plugin)
    if policy and settings.env != training_settings.env:
        _check_task_compatibility(run, policy, settings.env, get_task_space)
    if not allow_robots:
        _check_simulated(settings)
    if settings.seed != training_settings.seed and not allow_seed:
        raise InputError(_UNUSED_SEED)
    check_changes_used(training_settings, settings, changes, "play")
    return settings


def resolve_playback_settings(
    layers: Sequence[Table], *, allow_robots: bool = False, allow_seed: bool = False
) -> Settings:
    """Return the settings for a policy that has no run. Only a run's `settings.toml` may hold keys without effect."""
    settings = resolve(*layers)
    stated_keys = list_stated_keys(layer for layer in layers if not is_snapshot(layer))
    changed_keys = [key for key in list_overridden_keys(settings) if key in stated_keys]
    if not allow_robots:
        _check_simulated(settings)
    if "seed" in changed_keys and not allow_seed:
        raise InputError(_UNUSED_SEED)
    check_keys_used(changed_keys, settings, "play")
    check_plugin_playable(settings.plugin)
    if "preset" in stated_keys:
        check_preset_used(settings.preset)
    return settings


def _check_simulated(settings: Settings) -> None:
    if settings.is_physical:
        raise InputError(
            "These arguments work only in the simulator. "
            f"On robots, use `evaluate` or `play` with the flag --backend {settings.backend}."
        )


def _check_task_compatibility(
    run: Path, policy: Policy, env_id: str, get_task_space: Callable[[str], TaskSpace]
) -> None:
    """Accept only a network whose sizes match the Gymnasium task `env_id`. A task's policy never moves the arm."""
    if not env_id:
        raise InputError(f"The policy of {run} was trained on a Gymnasium task, and cannot play the game.")
    if not isinstance(policy, NetworkPolicy):
        raise InputError(f"The policy of {run} was searched for one task, and cannot play {env_id}.")
    space = get_task_space(env_id)
    input_size, *_, output_size = policy.actor.sizes
    if (space.observation_size, len(space.low)) != (input_size, output_size):
        raise InputError(
            f"{env_id} has {space.observation_size} observations and {len(space.low)} actions, "
            f"but the policy of {run} has {input_size} and {output_size}."
        )
