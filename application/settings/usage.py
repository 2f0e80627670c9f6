"""Which settings a command uses. A key that would have no effect is refused."""

import operator
from collections.abc import Iterable, Sequence
from typing import Literal

from application.settings.layers import PLUGIN_CODE_KEY, list_default_values, merge_tables
from application.settings.presets import PRESETS, Table
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.settings.tables import flatten_table
from domain.errors import InputError

# "play" stands for every use of a trained policy, and "task" for the game as a Gymnasium task.
Operation = Literal["train", "record", "play", "task"]

_Rule = tuple[tuple[str, ...], bool, str]  # key prefixes, whether they are unused, and the reason

_LEARNING_KEYS = ("training.", "demos.", "rehearsal.", "learner.", "replay.", "search.")
_GAME_KEYS = ("rig_name", "game.", "reward.", "safety.", "rig.", "model.", "sim.", "throw.", "rehearsal.", "nao.")
_GAME_TRAINING_KEYS = ("training.teacher_demos", "training.planned_", "training.film")
_TASK_FILE_KEYS = (
    *("demos.actions", "demos.time_limit", "demos.keep_unfinished"),
    *("demos.observation_keys", "demos.missing_rewards"),
)
_ACTOR_CRITIC_KEYS = (
    *("training.pretraining_updates", "training.random_steps", "training.planned_", "training.opening_"),
    *("training.updates_per_step", "training.exploration_noise", "training.noise_correlation"),
    *("training.settle_steps", "training.start_steps", "training.start_catches"),
)
_SINGLE_WORLD_KEYS = (
    "training.noise_correlation",
    "training.restarts",
    "training.start_steps",
    "training.start_catches",
    "replay.replace_demonstrations",
)
_PRACTICE_ONLY = "it applies only to the actor-critic, on the simulated game or in a rehearsal"
_SEARCH_ONLY = "it applies only to a policy search, such as the preset power"


def explain_unused_key(key: str, settings: Settings, operation: Operation) -> str | None:
    """Return the reason why `key` has no effect on `operation` under `settings`, or None if it has one."""
    uses_nao_key = settings.backend == "nao" or (settings.is_physical and key == "nao.demonstration_time")
    rules: list[_Rule] = [
        (_GAME_KEYS, bool(settings.env), f"it applies to the game, not to the Gymnasium task {settings.env:.80}"),
        (("nao.",), not uses_nao_key, "it applies to NAO robots, so add --backend nao or remove it"),
        (("throw.",), not settings.search.enabled, _SEARCH_ONLY),
        (("plugin.",), not settings.plugin.functions, "it describes a plugin, so add --plugin MODULE or remove it"),
    ]
    if operation == "train":
        if key in ("search.learner", "rehearsal.enabled"):  # these select what else applies
            return None
        rules += _list_training_rules(settings, is_zero=not operator.attrgetter(key)(settings))
    else:
        rules += [
            (_LEARNING_KEYS, operation == "play" or key != "search.learner", "it applies only to training"),
            (("sim.",), settings.is_physical, "it applies to the simulator, so add --backend sim or remove it"),
            (("seed",), operation == "task", "pass the seed to reset()"),
        ]
    return next((reason for prefixes, is_unused, reason in rules if is_unused and key.startswith(prefixes)), None)


def _list_training_rules(settings: Settings, *, is_zero: bool) -> list[_Rule]:
    """Return the rules for `train`. A value that `is_zero` disables a feature, so it is valid without the feature."""
    is_search, has_file, is_task = settings.search.enabled, bool(settings.training.demos), bool(settings.env)
    actor_critic_only = f"it applies to the actor-critic, not to {settings.search.learner}"
    return [
        (("learner.", "replay."), is_search, actor_critic_only),
        (_ACTOR_CRITIC_KEYS, is_search and not is_zero, actor_critic_only),
        (("search.",), not is_search, _SEARCH_ONLY),
        (("training.practice_worlds",), not (settings.practises or is_zero), _PRACTICE_ONLY),
        (_SINGLE_WORLD_KEYS, settings.practises and not is_zero, "it applies only with training.practice_worlds = 0"),
        (("rehearsal.",), not settings.rehearsal.enabled, "it applies only with rehearsal.enabled = true"),
        (("training.teacher_demos",), has_file, "the demonstrations come from training.demos. Use demos.first"),
        (_GAME_TRAINING_KEYS, is_task and not is_zero, "it applies to the game, not to a Gymnasium task"),
        (_TASK_FILE_KEYS, not (is_task and has_file), "it applies only to a --demos file for a Gymnasium task"),
    ]


def check_keys_used(keys: Iterable[str], settings: Settings, operation: Operation) -> None:
    for key in keys:
        if reason := explain_unused_key(key, settings, operation):
            raise InputError(f"The setting {key} would have no effect: {reason}.")


def check_preset_used(name: str) -> None:
    """Raise `InputError` if the preset `name` affects only training."""
    if PRESETS[name] and not PRESETS[name].keys() & {"game", "reward", "search"}:
        raise InputError(f"The preset {name} would have no effect: it applies only to training.")


def list_overridden_keys(settings: Settings) -> list[str]:
    """Return the keys whose values differ from those of the preset, the named rig and the task."""
    table = unstructure_settings(settings)
    defaults = list_default_values(table)
    return [key for key, value in flatten_table(table).items() if value != defaults[key] and key != "backend"]


def check_training_settings(settings: Settings) -> None:
    """Raise `InputError` for a setting that a new run would store but not use."""
    # A file may hold the robots' addresses. A file from `tune` may hold keys of a learner that it replaced.
    exempt_keys: tuple[str, ...] = ("nao.",)
    if settings.search.learner != PRESETS[settings.preset].get("search", {}).get("learner", "none"):
        exempt_keys += ("learner.", "replay.", "search.", *_ACTOR_CRITIC_KEYS)
    if settings.preset == "original":  # on a Gymnasium task, a file from 0.1.0 holds the preset's former clock
        exempt_keys += ("game.steady_clock", "game.period")
    if settings.rig_name == "standard":  # on a Gymnasium task, a file from 0.2.0 or earlier holds the former default
        exempt_keys += ("rig_name",)
    if not settings.training.planned_openings:  # `tune` copies the lengths from the preset that it compares with
        exempt_keys += ("training.planned_steps",)
    keys = [key for key in list_overridden_keys(settings) if not key.startswith(exempt_keys)]
    check_keys_used(keys, settings, "train")
    check_demonstration_count(settings)


def check_demonstration_count(settings: Settings) -> None:
    """Raise `InputError` if there is no file, and `demos.first` exceeds the simulated teacher's episode count."""
    available_count = 0 if settings.env else settings.training.teacher_demos
    if not settings.training.demos and settings.demos.first > available_count:
        advice = "Add --demos FILE" if settings.env else "Raise training.teacher_demos, or add --demos FILE"
        raise InputError(
            f"demos.first is {settings.demos.first}, but there are {available_count} demonstrations. {advice}."
        )


def check_changes_used(stored: Settings, revised: Settings, changes: Sequence[Table], operation: Operation) -> None:
    """Raise `InputError` if `changes` give a run another value for a key that `operation` does not use."""
    old_values, new_values = (flatten_table(unstructure_settings(settings)) for settings in (stored, revised))
    keys = [key for key in list_stated_keys(changes) if old_values[key] != new_values[key]]
    check_keys_used(keys, revised, operation)


def list_stated_keys(layers: Iterable[Table]) -> list[str]:
    """Return the keys that `layers` set, except `nao.unattended = false`, which every command adds."""
    values = flatten_table(merge_tables(layers))
    return [key for key, value in values.items() if key != PLUGIN_CODE_KEY and (value or key != "nao.unattended")]
