"""Validates that every key of a study variant, and its demonstration count, takes effect."""

from collections.abc import Iterable, Sequence

from application.settings.layers import merge_tables
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.tables import flatten_table
from application.settings.usage import check_demonstration_count, check_keys_used, explain_unused_key, list_stated_keys
from domain.errors import InputError


def expand_demonstration_choice(layer: Table) -> Table:
    """Disable the simulated teacher if `layer` sets `training.demos = ""`, which in a study means none."""
    values = flatten_table(layer)
    if values.get("demos.first") == 0:
        raise InputError(
            'demos.first = 0 is ambiguous in a study. Omit it for all, or set training.demos = "" for none.'
        )
    if values.get("training.demos") == "":
        return merge_tables([{"training": {"teacher_demos": 0}, "demos": {"first": 0}}, layer])
    return layer


def check_variant(settings: Settings, own_layers: Iterable[Table]) -> None:
    """Raise InputError if a key of `own_layers` (the variant and grid point) has no effect on `settings`."""
    check_keys_used(list_stated_keys(own_layers), settings, "train")
    check_demonstration_count(settings)


def check_shared_keys(variants: Sequence[Settings], shared_layers: Iterable[Table]) -> None:
    """Raise InputError if a key of `shared_layers` has no effect on any of the `variants`."""
    keys = list_stated_keys(shared_layers)
    unused_keys = [key for key in keys if all(explain_unused_key(key, variant, "train") for variant in variants)]
    check_keys_used(unused_keys, variants[0], "train")
