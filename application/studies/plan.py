"""Expands a study file into the settings of its runs. `docs/studies.md` describes the file."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from application.settings.layers import nest_value, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import structure_settings
from application.settings.variants import check_shared_keys, check_variant, expand_demonstration_choice
from application.studies.settings import StudySettings
from domain.errors import InputError

MAX_RUN_COUNT, MAX_PANEL_COUNT = 10_000, 8

_STUDY_KEYS = ("study", "panel", "variant")
_NON_SETTING_KEYS = ("name", "grid", "teacher")
_TEACHER_FILE_PLACEHOLDER = "<teacher>"  # placeholder for `training.demos` until the file exists

_NamedTable = tuple[str, Table]


@attrs.frozen
class StudyCell:
    """One variant and grid point in one panel, trained once per seed."""

    panel: str
    variant: str
    settings: Settings
    teacher: Settings | None  # settings of the run whose policy records the demonstrations
    return_threshold: float | None = None  # the panel's item of `study.return_thresholds`

    def build_run_settings(self, seed: int, teacher_file: str = "") -> Settings:
        training = attrs.evolve(self.settings.training, demos=teacher_file or self.settings.training.demos)
        return attrs.evolve(self.settings, seed=seed, training=training)


@attrs.frozen
class _StudyFileHeader:
    study: StudySettings = StudySettings()


def plan_study(file_table: Table, changes: Sequence[Table] = ()) -> tuple[StudySettings, list[StudyCell]]:
    """Return the `[study]` table and all cells.

    Precedence, lowest first: the file's top level, the panel, `changes`, the variant, the grid. `changes` therefore
    cannot override a value that a label states.
    """
    header = _StudyFileHeader()
    for layer in (file_table, *changes):
        header = structure_settings(header, {"study": layer.get("study", {})})
    study, (shared, *changes) = (
        header.study,
        [_drop_top_level_keys(layer, _STUDY_KEYS) for layer in (file_table, *changes)],
    )
    panels, variants = _list_named_tables(file_table, "panel"), _list_named_tables(file_table, "variant")
    if len(panels) > MAX_PANEL_COUNT:
        raise InputError(f"A study has at most {MAX_PANEL_COUNT} panels, not {len(panels)}.")
    if len(study.return_thresholds) not in (0, len(panels)):
        raise InputError(
            f"study.return_thresholds needs one value per panel: expected {len(panels)}, "
            f"got {len(study.return_thresholds)}."
        )
    return_thresholds = dict(zip((name for name, _ in panels), study.return_thresholds, strict=False))
    layer_stacks = [
        (panel, variant, layers := [shared, panel_table, *changes, variant_table], _parse_grid(layers))
        for (panel, panel_table), (variant, variant_table) in itertools.product(panels, variants)
    ]
    run_count = len(study.seeds) * sum(math.prod(map(len, grid.values())) for *_, grid in layer_stacks)
    if run_count > MAX_RUN_COUNT:
        raise InputError(
            f"This study has {run_count} runs, and the limit is {MAX_RUN_COUNT}. Split it, or reduce its grid."
        )
    cells, settings_by_panel = [], defaultdict(list)
    for panel, variant, layers, grid in layer_stacks:
        for label, point in _iterate_grid_points(grid):
            cell = _build_cell(study, panel, ", ".join(filter(None, [variant, label])), [*layers, *point])
            cells.append(attrs.evolve(cell, return_threshold=return_thresholds.get(panel)))
            settings_by_panel[panel].append(cells[-1].settings)
            cell_layers = (layers[-1], *point)  # variant and grid point
            check_variant(cells[-1].settings, [_drop_top_level_keys(layer, _NON_SETTING_KEYS) for layer in cell_layers])
    for panel, panel_table in panels:
        check_shared_keys(settings_by_panel[panel], [_drop_top_level_keys(panel_table, _NON_SETTING_KEYS)])
    check_shared_keys(
        [cell.settings for cell in cells],
        [_drop_top_level_keys(layer, _NON_SETTING_KEYS) for layer in (shared, *changes)],
    )
    return study, cells


def _list_named_tables(file_table: Table, kind: str) -> list[_NamedTable]:
    tables = file_table.get(kind, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"Begin each {kind} with a line [[{kind}]], in double brackets.")
    names = [table.get("name") for table in tables]
    if not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise InputError(f'Each [[{kind}]] needs a name that is unique, such as name = "Pendulum".')
    return list(zip(names, tables, strict=True)) or [("", {})]


def _parse_grid(layers: Sequence[Table]) -> dict[str, list[Any]]:
    """Return the list of values for each dotted key in the `grid` tables of `layers`."""

    def iterate_axes(key: str, values: Any) -> Iterator[tuple[str, list[Any]]]:
        if isinstance(values, dict):
            for name, inner in values.items():
                yield from iterate_axes(f"{key}.{name}", inner)
        elif "." in key and isinstance(values, list) and 0 < len(values) == len(set(map(repr, values))):
            yield key.partition(".")[2], values
        else:
            raise InputError(f"{key} must list different values of a setting, as in grid.learner.n_step = [5, 10].")

    return {key: values for layer in layers for key, values in iterate_axes("grid", layer.get("grid", {}))}


def _iterate_grid_points(grid: dict[str, list[Any]]) -> Iterator[tuple[str, list[Table]]]:
    for values in itertools.product(*grid.values()):
        assignments = list(zip(grid, values, strict=True))
        yield (
            ", ".join(f"{key} = {value}" for key, value in assignments),
            [nest_value(key, value) for key, value in assignments],
        )


def _build_cell(study: StudySettings, panel: str, variant: str, layers: Sequence[Table]) -> StudyCell:
    if any("seed" in layer for layer in layers):
        raise InputError("A study takes no seed. List its seeds in study.seeds.")
    teacher_layers = [layer["teacher"] for layer in layers if "teacher" in layer]
    if not all(isinstance(table, dict) for table in teacher_layers):
        raise InputError("teacher is a table of settings, as in teacher.training.steps = 20000.")
    demos_layer = nest_value("training.demos", _TEACHER_FILE_PLACEHOLDER) if teacher_layers else {}
    run_layers = [expand_demonstration_choice(_drop_top_level_keys(layer, _NON_SETTING_KEYS)) for layer in layers]
    settings = _require_simulated(resolve(demos_layer, *run_layers))
    if settings.training.demos != _TEACHER_FILE_PLACEHOLDER:
        return StudyCell(panel, variant, settings, None)
    if settings.demos.first > study.demonstrations:
        raise InputError(f"demos.first is {settings.demos.first}. Raise study.demonstrations to at least that value.")
    return StudyCell(panel, variant, settings, _require_simulated(resolve({"env": settings.env}, *teacher_layers)))


def _require_simulated(settings: Settings) -> Settings:
    if settings.is_physical:
        raise InputError(f"A study never plays on robots, but backend is {settings.backend}. Use sim or gym.")
    return settings


def _drop_top_level_keys(table: Table, keys: Sequence[str]) -> Table:
    return {key: value for key, value in table.items() if key not in keys}
