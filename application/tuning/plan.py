"""Maps a point of the search space to the settings of each run and stage."""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from application.calibration.practice import practice_world
from application.settings.layers import LEGACY_VALUES, collect_choices, merge_tables, nest_value, resolve
from application.settings.presets import SINGLE_WORLD, Table
from application.settings.schema import Settings
from application.settings.usage import check_training_settings
from application.tuning.space import PRESET_KEY, Choices, Point, Space, explain_fixed_key, flatten_settings
from application.tuning.trial import STAGE_WEIGHTS, STAGES, Trial
from domain.dynamics.settings import SimSettings
from domain.errors import InputError

DEFAULT_EPISODE_BUDGET = 200  # used if neither the user nor the preset sets `training.episodes`
_SEARCH_STREAM, _FINAL_STREAM = 0, 1
_RUN_SEED_RANGE = (2**16, 2**31)  # above typical user-chosen seeds
_SCORING_SEED_RANGE = (2**31 + 2**24, 2**32 - 2**24)  # disjoint from the seeds of `evaluate` and of training
_MACHINE_SPECIFIC_KEYS = (
    "training.demos",
    "training.film",
    "training.checkpoint_every",
    "learner.device",
    "nao.",
    "plugin.name",
)


@attrs.frozen
class Stage:
    """One unit of work: train a run up to the budget in `settings`, then evaluate its saved policy."""

    trial_number: int
    run_index: int  # index of the seed within the trial
    settings: Settings
    scoring_episodes: int
    scoring_seed: int


def build_starting_table(*layers: Table) -> Table:
    """Merge `layers`, add an episode budget, and remove the backend-specific keys."""
    start, table = resolve(*layers), collect_choices(*layers)
    if start.is_physical:
        raise InputError(
            f"tune plays thousands of episodes, and never on a robot ({start.backend}). Use --backend sim."
        )
    if start.training.start_from:
        raise InputError("tune trains every trial from scratch. Remove training.start_from.")
    check_training_settings(start)
    # The budget counts episodes on the backend, so trials practise in a batch of worlds only on request.
    if not (start.env or start.rehearsal.enabled or "practice_worlds" in table.get("training", {})):
        table = merge_tables([table, nest_value("training.practice_worlds", 0)])
        start = resolve(table)
    has_budget = (
        "episodes" in table.get("training", {}) or start.training.episodes != SINGLE_WORLD["training"]["episodes"]
    )
    budget = start.training.episodes if has_budget else DEFAULT_EPISODE_BUDGET
    table = merge_tables([{"preset": start.preset}, table, nest_value("training.episodes", budget)])
    table["nao"] = {key: value for key, value in table.get("nao", {}).items() if key != "unattended"}
    return {key: value for key, value in table.items() if key != "backend" and value != {}}


@attrs.frozen
class Plan:
    table: Table  # see `build_starting_table`
    space: Space
    seeds: int
    scoring_episodes: int  # per run, divided among its stages in proportion to `STAGE_WEIGHTS`

    @cached_property
    def start(self) -> Settings:
        return resolve(self.table)

    def list_initial_points(self) -> list[Point]:
        """Return the points to try first: the starting settings, then each preset under `like`."""
        preset_dimension = self.space.get(PRESET_KEY)
        presets = dict.fromkeys(
            [self.start.preset, *(preset_dimension.choices if isinstance(preset_dimension, Choices) else ())]
        )
        return [
            {key: preset if key == PRESET_KEY else values[key] for key in self.space}
            for preset, values in zip(presets, map(self._build_preset_point, presets), strict=True)
        ]

    def find_changes(self, point: Point) -> dict[str, Any]:
        """Return the values, by dotted key, in which `point` differs from the starting settings."""
        start, base = flatten_settings(self.start), self._build_preset_point(point.get(PRESET_KEY, self.start.preset))
        values = base | {key: value for key, value in point.items() if key != PRESET_KEY}
        old_discount, new_discount = base["learner.discount"], values["learner.discount"]
        if (
            old_discount != new_discount
            and max(old_discount, new_discount) < 1
            and "learner.initial_value" not in point
        ):
            # `initial_value` is the return of an idle policy, which is proportional to 1 / (1 - γ).
            values["learner.initial_value"] = round(
                base["learner.initial_value"] * (1 - old_discount) / (1 - new_discount), 3
            )
        changes = {key: value for key, value in values.items() if value != start[key]}
        # Changing the learner changes derived defaults, which must not override `values`.
        implied = flatten_settings(resolve(self.table, *_nest_values(changes)))
        return changes | {key: value for key, value in values.items() if value != implied[key]}

    def build_config(self, point: Point) -> Table:
        """Return the table for `train --config`. Trials use the same table."""
        return merge_tables([self.table, *_nest_values(self.find_changes(point))])

    def plan_next_stage(self, trial: Trial) -> Stage:
        """Return the next stage of `trial`, with common random numbers: one set for the search, one for the final."""
        run_index, stage_index = divmod(len(trial.scores), STAGES)
        rng = np.random.default_rng(
            [self.start.seed, _FINAL_STREAM if trial.on_new_seeds else _SEARCH_STREAM, run_index]
        )
        seed, scoring_seeds = int(rng.integers(*_RUN_SEED_RANGE)), rng.integers(*_SCORING_SEED_RANGE, STAGES)
        budget, fraction = self.start.training, (stage_index + 1) / STAGES
        limits = {"episodes": math.ceil(budget.episodes * fraction), "film": False}
        if not self.start.rehearsal.enabled:  # a rehearsal's steps are simulated, and cost no robot time
            limits["steps"] = math.ceil(budget.steps * fraction)
        settings = resolve(self.build_config(trial.point), {"seed": seed, "training": limits})
        episode_count = math.ceil(self.scoring_episodes * STAGE_WEIGHTS[stage_index] / sum(STAGE_WEIGHTS))
        return Stage(
            trial.number,
            run_index,
            attrs.evolve(settings, sim=self.sample_world(rng)),
            episode_count,
            int(scoring_seeds[stage_index]),
        )

    def sample_world(self, rng: np.random.Generator) -> SimSettings:
        """Sample simulator settings around `[rig]` and `[model]`, keeping the values that the user set in `[sim]`."""
        start = self.start
        measured = attrs.asdict(SimSettings(**attrs.asdict(start.rig, recurse=False)), recurse=False)
        overrides = {
            key: value for key, value in attrs.asdict(start.sim, recurse=False).items() if value != measured[key]
        }
        return attrs.evolve(practice_world(start.rig, start.model, rng), **overrides)

    def build_definition(self) -> dict[str, Any]:
        """Return the values that must be equal for two trials to be comparable. The keys are stored in the study."""
        settings = {
            key: value
            for key, value in flatten_settings(self.start).items()
            if not key.startswith(_MACHINE_SPECIFIC_KEYS)
        }
        # A key added after a study started must not invalidate the study while the key has its legacy value.
        settings = {key: value for key, value in settings.items() if (key, value) not in LEGACY_VALUES.items()}
        space = {f"the space of {key}": attrs.asdict(dimension) for key, dimension in self.space.items()}
        return {**settings, **space, "--seeds": self.seeds, "--scoring-episodes": self.scoring_episodes}

    def _build_preset_point(self, preset: str) -> dict[str, Any]:
        """Return the starting values with every searchable key taken from `preset`, unless the user has set it."""
        preset_values = flatten_settings(resolve(self.table, {"preset": preset}))
        return {
            key: start_value if explain_fixed_key(key, self.start.env) else preset_values[key]
            for key, start_value in flatten_settings(self.start).items()
        }


def _nest_values(values: dict[str, Any]) -> list[Table]:
    return [nest_value(key, value) for key, value in values.items()]
