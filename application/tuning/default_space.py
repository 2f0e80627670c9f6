"""The search space used without `--space`."""

from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import iterate_leaves
from application.tuning.space import PRESET_KEY

_MIN_DEFAULT_PRESET_EPISODES = 2000  # the default preset spends several hundred episodes on random actions


def _define_range(low: float, high: float) -> Table:
    return {"low": low, "high": high}


def _define_log_range(low: float, high: float) -> Table:
    return {**_define_range(low, high), "log": True}


_ACTOR_CRITIC_SPACE: Table = {
    "learner.actor_learning_rate": _define_log_range(1e-4, 3e-3),
    "learner.critic_learning_rate": _define_log_range(3e-4, 5e-3),
    "learner.n_step": _define_log_range(1, 10),
    "training.exploration_noise": _define_log_range(0.04, 0.3),
    "training.updates_per_step": _define_log_range(0.25, 4),
}
_GAME_SPACE: Table = {"learner.discount": _define_range(0.6, 0.95)}
_PRACTICE_SPACE: Table = {
    "learner.discount": _define_range(0.85, 0.98),
    "training.updates_per_step": _define_log_range(0.01, 0.1),
}
_TASK_SPACE: Table = {"learner.discount": _define_range(0.95, 0.999), "learner.layer_norm": {"choices": [False, True]}}
_EXAMPLE_SPACE: Table = {
    "learner.cloning_weight": _define_log_range(0.1, 30),
    "replay.example_share": _define_range(0.05, 0.6),
}
_CLONING_SPACE: Table = {
    "learner.actor_learning_rate": _define_log_range(1e-4, 3e-3),
    "learner.weight_decay": _define_log_range(1e-6, 1e-2),
    "learner.hidden": {"choices": [[64, 64], [128, 128], [256, 256]]},
    "training.pretraining_updates": _define_log_range(500, 20_000),
}


def build_default_space(start: Settings) -> Table:
    """Return a table in the format of a `--space` file. For a Gymnasium task, widen its ranges to contain `start`."""
    space = _build_policy_search_space(start) if start.search.enabled else _build_actor_critic_space(start)
    for key, field, value in iterate_leaves(start) if start.env else ():
        if "low" in (entry := space.get(key, {})) and value:
            margin, (min_value, max_value) = 2 if "log" in entry else 1, field.metadata["within"]
            low, high = max(type(value)(value / margin), min_value), min(value * margin, max_value)
            space[key] = {**entry, "low": min(entry["low"], low), "high": max(entry["high"], high)}
    return space


def _build_actor_critic_space(start: Settings) -> Table:
    if not start.learner.value_weight:
        return dict(_CLONING_SPACE)
    space = {**_ACTOR_CRITIC_SPACE, **(_TASK_SPACE if start.env else _GAME_SPACE)}
    if start.practises:
        return {**space, **_PRACTICE_SPACE, **_EXAMPLE_SPACE}
    if start.rehearsal.enabled:  # demonstrations have little effect, and no other preset applies
        return space
    presets = (
        ["default"] if start.env or start.training.episodes >= _MIN_DEFAULT_PRESET_EPISODES else ["openings", "direct"]
    )
    preset_space = {PRESET_KEY: {"choices": [start.preset, *presets]}} if presets != [start.preset] else {}
    # In the game, the agent's own catches also count as examples.
    return {**preset_space, **space, **(_EXAMPLE_SPACE if start.training.demos or not start.env else {})}


def _build_policy_search_space(start: Settings) -> Table:
    search = start.search
    space = {"search.noise": _define_log_range(0.02, 0.6), "search.last_noise": _define_log_range(0.1, 1)}
    if search.policy == "primitive":
        space["search.basis_spacing"] = _define_range(3, 10 if start.env else 6)
    else:
        space["search.model_width"] = _define_log_range(0.08, 0.5)
    if search.uses_gradient:
        return {**space, "search.rate": _define_log_range(0.01, 0.5), "search.batch": _define_log_range(4, 30)}
    return {**space, "search.best": _define_log_range(1, min(20, search.memory - 1))}
