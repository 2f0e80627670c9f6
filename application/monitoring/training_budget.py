"""The training lengths that the web UI offers, derived from the settings."""

import attrs

from application.reporting.history import RunHistory
from application.robot_operation.budget import DEFAULT_EPISODE_LIMIT
from application.settings.layers import list_default_values, resolve
from application.settings.presets import PHYSICAL_DEFAULT_PRESET, Table
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.settings.training import TrainingSettings

_QUICK_STEP_DIVISOR, _QUICK_EPISODE_DIVISOR = 10, 4


@attrs.frozen
class Budget:
    label: str
    training: Table  # changes to `[training]`


@attrs.frozen
class Continuation:
    description: str
    budget: Budget | None = None  # None if the run cannot continue


def list_budgets(settings: Settings) -> dict[str, Budget]:
    """Return the budgets of a new run by key. The first is that of `settings`."""
    training = settings.training
    if settings.is_physical:
        count = training.episodes
        if count > DEFAULT_EPISODE_LIMIT:
            count = resolve({"preset": PHYSICAL_DEFAULT_PRESET}).training.episodes
        counts = {"full": count, "short": max(count // 2, 1), "long": min(2 * count, DEFAULT_EPISODE_LIMIT)}
        return {key: Budget(f"At most {count} robot episodes", {"episodes": count}) for key, count in counts.items()}
    if _is_limited_by_episodes(settings):
        key, count = "episodes", training.episodes // _QUICK_EPISODE_DIVISOR
    else:  # updates begin after the random steps
        key, count = "steps", max(training.steps // _QUICK_STEP_DIVISOR, 2 * training.random_steps)
    limit = getattr(training, key)
    budgets = {"full": Budget(f"Full length: at most {limit:,} {key}", {})}
    return budgets | ({"short": Budget(f"A quick look: {count:,} {key}", {key: count})} if 0 < count < limit else {})


def plan_continuation(run: RunHistory, *, is_finished: bool) -> Continuation:
    """An unfinished run keeps its limits. For a finished run, the label states the one limit that changes."""
    settings, training = run.settings, run.settings.training
    episode_count = len(run.episodes)
    if run.practice and not settings.rehearsal.enabled:  # the table holds only the first episodes of each batch
        last_index = max(run.practice[-1].episode, episode_count)
        is_at_limit = last_index + training.practice_worlds + training.test_episodes > training.episodes
        episode_count = training.episodes if is_at_limit else last_index
    step_count = max((row.total_steps for row in (*run.episodes[-1:], *run.practice[-1:])), default=0)
    episode_unit = "robot episodes" if settings.is_physical or settings.rehearsal.enabled else "episodes"
    is_episodic = episode_unit != "episodes" or _is_limited_by_episodes(settings)
    limit = f"{training.episodes:,} {episode_unit}" if is_episodic else f"{training.steps:,} steps"
    if not is_finished:
        return Continuation(f"It is unfinished, and keeps its limit of {limit}.", Budget("Carry on", {}))

    def extend_limit(key: str, count: int, unit: str) -> Continuation:
        increment = min(max(count, 1), list_default_values(unstructure_settings(settings))[f"training.{key}"])
        if settings.is_physical and key == "episodes":
            increment = min(increment, DEFAULT_EPISODE_LIMIT)
        budget = Budget(f"Extend to {count + increment:,} {unit}", {key: count + increment})
        return Continuation(f"It has reached its limit of {getattr(training, key):,} {unit}.", budget)

    if episode_count >= training.episodes:
        return extend_limit("episodes", episode_count, episode_unit)
    if settings.rehearsal.enabled:
        budget = Budget("Test it again", {}) if settings.is_physical else None
        return Continuation(f"It finished within its limit of {limit}.", budget)
    if step_count >= training.steps:
        return extend_limit("steps", step_count, "steps")
    if training.patience or training.pass_return < TrainingSettings().pass_return or not training.pass_rate:
        return Continuation("It met its stopping rule. Start a new run to train for longer.")
    return Continuation("It finished early, by passing its test.", Budget(f"Train on to {limit}", {"pass_rate": 0}))


def _is_limited_by_episodes(settings: Settings) -> bool:
    return settings.training.episodes * settings.game.max_steps <= settings.training.steps
