import numpy as np
import pytest

from application.evaluation_plan import compute_settings_digest, serialize_settings
from application.settings.layers import nest_value, resolve
from application.settings.structuring import iterate_leaves
from domain.game.perception import create_rig_parameters

FITTED_THESIS_GAME = {
    "preset": "original",
    "rig_name": "hard",
    "game": {"steady_clock": False, "period": 0.25},
    "model": {"string_length": 0.19, "uncertainty": {"string_length": 0.002}},
}


@pytest.mark.parametrize(
    ("layer", "expected_digest"),  # computed by commit e2374ce
    [
        ({"training": {"practice_worlds": 0}}, "942208461f92aba1"),
        ({"preset": "power"}, "6de2c3383f15ef17"),
        (FITTED_THESIS_GAME, "3bf6c7c202676c80"),
    ],
)
def test_settings_digest_matches_stored_evaluations(layer, expected_digest):
    assert compute_settings_digest(resolve({"rig_name": "standard"}, layer)) == expected_digest


def test_serialization_covers_every_key_that_affects_an_observation_or_a_reward():
    settings = resolve({"preset": "power"})
    sections = ("game.", "reward.", "rig.", "model.", "throw.")
    leaves = [leaf for leaf in iterate_leaves(settings) if leaf[0].startswith(sections)]
    assert len(leaves) > 80
    text = serialize_settings(settings)
    for key, field, value in leaves:
        if f"{field.name}={value!r}" not in text:
            assert key.startswith("model.") or key in ("game.filter_tick", "reward.calming_cost")
            limit = np.full(np.shape(value), field.metadata["within"][1]).tolist()
            changed = resolve({"preset": "power"}, nest_value(key, limit))
            is_read = create_rig_parameters([changed.rules]) != create_rig_parameters([settings.rules])
            assert (serialize_settings(changed) != text) == (is_read.item() or key.startswith("reward.")), key
