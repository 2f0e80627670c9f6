"""Presets, named rigs, files and `--set` in combination."""

from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from adapters.storage.settings_file import read_table, write_settings
from application.settings.layers import merge_tables, nest_value, resolve, revise_settings
from application.settings.presets import PRESETS, RIGS
from application.settings.structuring import iterate_leaves, unstructure_settings
from application.settings.tables import flatten_table
from application.settings.usage import check_training_settings
from application.tuning.plan import Plan, build_starting_table
from domain.errors import InputError
from entrypoints.cli.options import Options

# No value equals a default, a preset's or a rig's, so a run's settings.toml shows that it was chosen.
CHOICES = {
    "seed": [5, 6],
    "training.episodes": [7, 9],
    "training.random_steps": [11, 12],
    "learner.n_step": [6, 7],
    "learner.hidden": [[24, 24], [48]],
    "search.noise": [0.21, 0.22],
    "game.period": [0.27, 0.28],
    "reward.win": [2.0, 3.0],
    "rig.string_length": [0.17, 0.18],
    "rig.cup_mass": [0.06, 0.07],
    "sim.string_length": [0.15, 0.19],
    "sim.tracker_dropout": [0.2, 0.3],
}
FIT = {"string_length": 0.163, "observer_position": [1.1, 0, 0], "drag": 0.07, "uncertainty": {"drag": 0.01}}

assignments = st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in CHOICES.items()})
names = st.fixed_dictionaries(
    {}, optional={"preset": st.sampled_from(list(PRESETS)), "rig_name": st.sampled_from(list(RIGS))}
)


def build_table(values):
    return merge_tables(nest_value(key, value) for key, value in values.items())


def get_values(settings):
    return {key: value for key, _, value in iterate_leaves(settings)}


def save_settings(path, settings):
    write_settings(path, settings, "1.0", "simulated")
    return path


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("layering")


@given(names, assignments, st.booleans(), assignments, names)
def test_layering_matches_the_documented_precedence_and_round_trips(
    directory, file_names, file_values, is_run_file, set_values, flags
):
    file_table, file = build_table(file_names | file_values), directory / "config.toml"
    if is_run_file:
        save_settings(file, resolve(file_table))
    else:
        file.write_text(tomli_w.dumps(file_table))
    options = Options(config=(file,), set=tuple(f"{key}={value}" for key, value in set_values.items()))
    settings = resolve(*options.build_layers(flags))

    assert resolve(read_table(save_settings(directory / "settings.toml", settings))) == settings
    assert resolve(unstructure_settings(settings)) == settings  # as policy.pt stores them

    # The oracle applies the documented order to plain dictionaries.
    chosen_names = {"preset": "default", "rig_name": "realistic"} | file_names | flags
    preset_values = get_values(resolve({"preset": chosen_names["preset"]}))
    rig_values = flatten_table(RIGS[chosen_names["rig_name"]])
    if is_run_file:  # a rig that is named or changed later replaces the run's description of its own rig
        old_name, new_name = file_names.get("rig_name", "realistic"), flags.get("rig_name")
        old_rig_values = flatten_table(RIGS[old_name])
        replaced_keys = {*rig_values, *old_rig_values} if new_name not in (None, old_name) else set()
        if new_name in ("realistic", "standard", "easy", "hard"):
            replaced_keys.add("rig.string_length")
        old_length = (old_rig_values | file_values).get("rig.string_length", 0.16)
        file_values = {key: value for key, value in file_values.items() if key not in replaced_keys}
        if (rig_values | file_values | set_values).get("rig.string_length", 0.16) != old_length:
            file_values.pop("sim.string_length", None)
    stated_values = rig_values | flatten_table(build_table(file_values | set_values))
    sim_values = {f"sim.{key[4:]}": value for key, value in stated_values.items() if key.startswith("rig.")}
    assert get_values(settings) == preset_values | sim_values | stated_values | chosen_names


def test_flags_override_a_snapshot(tmp_path):
    choices = {"training": {"episodes": 4, "planned_openings": 0}, "game": {"max_steps": 10}}
    flags = {"rig_name": "hard", "preset": "td3"}
    settings = resolve(read_table(save_settings(tmp_path / "settings.toml", resolve(choices))), flags)
    assert settings == resolve(choices, flags)
    assert (settings.sim.string_length, settings.learner.hidden) == (0.2, (256, 256))


@pytest.mark.parametrize("flags", [{}, {"preset": "rehearse"}])
@pytest.mark.parametrize("choices", [{}, {"training": {"episodes": 250}}])
def test_simulated_snapshot_defaults_to_rehearsal_on_robots(choices, flags):
    settings = resolve(unstructure_settings(resolve(choices)), {"backend": "nao", **flags})
    assert settings == resolve({"backend": "nao"})
    assert (settings.rehearsal.enabled, settings.training.episodes) == (True, 10)


def test_snapshot_rederives_defaults_for_another_task():
    snapshot = unstructure_settings(resolve({"seed": 4}))
    assert resolve(snapshot, {"env": "Pendulum-v1"}) == resolve({"seed": 4, "env": "Pendulum-v1"})


def test_snapshot_propagates_neither_unattended_mode_nor_a_task_module(tmp_path):
    file = save_settings(tmp_path / "settings.toml", resolve({"backend": "nao", "nao": {"unattended": True}}))
    assert not resolve(*Options(config=(file,)).build_layers({})).nao.unattended
    assert resolve(*Options(config=(file,), unattended=True).build_layers({})).nao.unattended
    with pytest.raises(InputError, match="If you trust it"):
        Options(config=(save_settings(file, resolve({"env": "untrusted_module:Task-v0"})),)).build_layers({})


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        ({"rig": unstructure_settings(resolve().rig)}, {"rig_name": "hard"}),
        ({"rehearsal": {"enabled": False}}, {"preset": "rehearse"}),
        ({"search": {"learner": "power"}}, {"preset": "td3"}),
        ({"search": {"learner": "power"}}, {"preset": "enac"}),
    ],
)
def test_preset_or_rig_overridden_by_a_file_is_rejected(file, flags):
    with pytest.raises(InputError, match="would not take effect"):
        resolve(file, flags)


def test_sim_follows_a_revised_rig_unless_it_is_set_too():
    radii = {"cup_rim_radius": 0.036, "cup_base_radius": 0.034}
    assert revise_settings(resolve(), {"rig": radii}) == resolve({"rig": radii})
    assert revise_settings(resolve(), {"rig": radii, "sim": {"cup_rim_radius": 0.04}}).sim.cup_rim_radius == 0.04


@pytest.mark.parametrize("changes", [{"rig": {"string_length": 0.2}}, {"rig_name": "hard"}])
def test_rig_change_invalidates_only_the_affected_fitted_keys(changes):
    fitted = resolve({"model": FIT, "sim": {"string_length": 0.163}})
    for settings in (
        revise_settings(fitted, changes),
        resolve(unstructure_settings(fitted), changes),
        resolve({"model": FIT}, changes),
    ):
        assert (settings.sim.string_length, settings.rules.rig.string_length) == (0.2, 0.2)
        assert (settings.rules.rig.observer_distance, settings.model.drag) == (1.1, 0.07)


def test_unchanged_rig_keeps_the_fitted_model():
    fitted = resolve({"rig_name": "hard", "model": FIT | {"tracker_noise": [0.01] * 3}})
    assert (
        revise_settings(fitted, {"rig": unstructure_settings(fitted.rig)})
        == revise_settings(fitted, {"rig_name": "hard"})
        == fitted
    )


def test_format_1_snapshot_keeps_step_time_and_policy_selection():
    snapshot = read_table(Path(__file__).parents[2] / "adapters/storage/format_1/run/settings.toml")
    snapshot = merge_tables([snapshot, {"preset": "original", "game": {"steady_clock": False, "period": 0.25}}])
    settings = revise_settings(resolve(snapshot), {"training": {"episodes": 9}})
    assert (settings.game.steady_clock, settings.game.period, settings.training.saved_policy) == (False, 0.25, "best")
    assert resolve({"preset": "original"}).training.saved_policy == "final"


def test_format_1_snapshot_keeps_its_world_and_training_loop():
    snapshot = read_table(Path(__file__).parents[2] / "adapters/storage/format_1/run/settings.toml")
    settings = resolve(snapshot)
    assert flatten_table(snapshot).items() <= flatten_table(unstructure_settings(settings)).items()
    standard = resolve({"rig_name": settings.rig_name})
    assert (settings.practises, settings.sim, settings.model) == (False, standard.sim, standard.model)


@pytest.mark.parametrize("preset", ["default", "rehearse"])
def test_snapshot_keeps_disabled_practice(preset):
    settings = resolve({"preset": preset, "training": {"practice_worlds": 0}})
    assert resolve(unstructure_settings(settings)) == settings


def test_task_snapshot_with_the_former_default_rig_is_accepted():
    settings = resolve(unstructure_settings(resolve({"env": "Any-v0", "rig_name": "standard"})))
    check_training_settings(settings)
    assert settings.rig_name == "standard"


@pytest.mark.parametrize("name", ["standard", "hard", "slow-link"])
def test_named_rig_keeps_the_values_that_both_rigs_share(name):
    stored = resolve({"rig_name": "easy", "model": {"command_delay": 0.04}, "sim": {"rocking": 1}})
    settings = revise_settings(stored, {"rig_name": name})
    assert (settings.model.command_delay, settings.sim.rocking) == (0.04, 1)
    assert revise_settings(stored, {"rig_name": "realistic"}) == resolve()


def test_tuning_plan_applies_flags_over_a_snapshot_and_omits_new_keys():
    plan = Plan(build_starting_table(unstructure_settings(resolve()), {"rig_name": "hard"}), {}, 1, 1)
    assert plan.start.sim.string_length == 0.2
    assert "training.saved_policy" not in plan.build_definition()


def test_later_layers_take_precedence():
    file = {"preset": "original", "learner": {"n_step": 7, "discount": 0.5}}
    learner = resolve(file, {"learner": {"discount": 0.6}}).learner
    assert (learner.weight_decay, learner.n_step, learner.discount) == (1e-2, 7, 0.6)


def test_rig_propagates_to_sim_but_sim_not_to_rig(settings_with):
    assert settings_with("rig.string_length=0.2").sim.string_length == 0.2
    assert settings_with("sim.string_length=0.2").rig.string_length == 0.16


def test_named_rig_replaces_the_previous_named_rig(settings_with):
    assert revise_settings(settings_with("rig_name=easy", "seed=3"), {"rig_name": "hard"}) == settings_with(
        "rig_name=hard", "seed=3"
    )
