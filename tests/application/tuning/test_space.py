import tomllib

import attrs
import pytest

from application.settings.layers import resolve
from application.settings.presets import PRESETS
from application.settings.usage import explain_unused_key
from application.tuning.default_space import build_default_space
from application.tuning.plan import build_starting_table
from application.tuning.space import Choices, Interval, flatten_settings, parse_space
from application.tuning.trial import Trial
from domain.errors import InputError
from tests.support.experiments import create_plan

PRESET_SPACE = {"like": {"choices": ["direct"]}}


def parse_text(text):
    return parse_space(tomllib.loads(text), resolve(), "space.toml")


def test_space_uses_setting_types_for_any_key_syntax():
    space = parse_text("""
        "training.updates_per_step" = { low = 1, high = 4, log = true }
        learner.hidden.choices = [[32], [64, 64], [32]]
        [learner.n_step]
        low = 1.0
        high = 5
    """)
    assert space == {
        "training.updates_per_step": Interval(1, 4, log=True),
        "learner.hidden": Choices([[32], [64, 64]]),
        "learner.n_step": Interval(1, 5),
    }
    assert [type(space[key].low) for key in ("training.updates_per_step", "learner.n_step")] == [float, int]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no setting"),
        ("learner.discont = { low = 0, high = 1 }", "Did you mean learner.discount"),
        ("learner.discount = [0.5, 0.9]", "must be { low"),
        ("learner.discount = { low = 0.5, high = 0.9, step = 0.1 }", "must be { low"),
        ("learner.discount = { low = 0.9, high = 0.5 }", "low below high"),
        ("learner.discount = { low = 0.5, high = 2 }", "must be from 0 to 1"),
        ("learner.discount = { low = nan, high = 1 }", "finite"),
        ("learner.discount = { low = 0, high = 1, log = true }", "above 0"),
        ("learner.discount = { low = 0.1, high = 1, log = 'no' }", "true or false"),
        ("learner.discount = { choices = [] }", "from 1 to 100 choices"),
        ("learner.n_step = { low = 1, high = 2.5 }", "whole number"),
        ("learner.normalise = { low = false, high = true }", "not a number"),
        ("learner = 3", "is a table"),
        ("learner.n_step.choices = [1]\n'learner.n_step'.choices = [2]", "twice"),
        ("like = { choices = ['best'] }", "must be one of"),
        ("training.episodes = { low = 1, high = 9 }", "part of the budget"),
        ("search.noise = { low = 0.1, high = 1 }", "another kind of learner"),
        ("rig.cup_rim_radius = { low = 0.05, high = 0.1 }", "part of the task"),
    ],
)
def test_invalid_space_raises_input_error(text, message):
    with pytest.raises(InputError, match=f"^space.toml: .*{message}"):
        parse_text(text)


@pytest.mark.parametrize("preset", PRESETS)
def test_default_space_starts_at_preset_and_has_only_effective_keys(preset):
    plan = create_plan({"preset": preset}, space=build_default_space(resolve(build_starting_table({"preset": preset}))))
    assert plan.find_changes(plan.list_initial_points()[0]) == {}
    assert [key for key in plan.space if key != "like" and explain_unused_key(key, plan.start, "train")] == []


@pytest.mark.parametrize(
    "layer",
    [
        {"env": "Pendulum-v1", "training": {"exploration_noise": 1.5}},
        {"env": "SwingUp-v0", "preset": "enac", "search": {"noise": 1.5}},
    ],
)
def test_default_ranges_contain_starting_values_on_task(layer):
    plan = create_plan(layer, space=build_default_space(resolve(layer)))
    ranges = [
        (interval, plan.list_initial_points()[0][key])
        for key, interval in plan.space.items()
        if isinstance(interval, Interval)
    ]
    assert ranges
    assert all(interval.low <= value <= interval.high for interval, value in ranges)


def test_like_preset_preserves_budget_and_user_settings():
    plan = create_plan({"preset": "original", "learner": {"batch_size": 77}}, space=PRESET_SPACE)
    tuned, direct = resolve(plan.build_config(plan.list_initial_points()[1])), resolve({"preset": "direct"})
    assert (tuned.game, tuned.reward) == (direct.game, direct.reward)
    assert tuned.learner == attrs.evolve(direct.learner, batch_size=77)
    assert (tuned.preset, tuned.training.episodes, tuned.training.teacher_demos) == ("original", 260, 100)


def test_like_policy_search_preserves_budget():
    plan = create_plan({"training": {"episodes": 90}}, space={"like": {"choices": ["power"]}})
    tuned = resolve(plan.build_config(plan.list_initial_points()[1]))
    assert (tuned.search, tuned.training.episodes) == (resolve({"preset": "power"}).search, 90)


def test_initial_value_scales_with_discount():
    plan = create_plan({"learner": {"discount": 0.8, "initial_value": -10}})
    assert plan.find_changes({"learner.discount": 0.9}) == {"learner.discount": 0.9, "learner.initial_value": -20}


def test_starting_table_has_default_budget_and_no_backend_keys():
    table = build_starting_table({"backend": "sim", "nao": {"unattended": True}})
    assert table == {"preset": "default", "training": {"episodes": 200, "practice_worlds": 0}}


@pytest.mark.parametrize(
    ("layer", "expected_episodes", "practises"),
    [
        ({"preset": "td3"}, 200, False),
        ({"training": {"practice_worlds": 8}}, resolve().training.episodes, True),
        ({"preset": "rehearse"}, resolve({"preset": "rehearse"}).training.episodes, True),
    ],
)
def test_budget_and_update_range_depend_on_practice(layer, expected_episodes, practises):
    start = resolve(build_starting_table(layer))
    assert (start.training.episodes, start.practises) == (expected_episodes, practises)
    update_range = build_default_space(start)["training.updates_per_step"]
    assert update_range["low"] <= start.training.updates_per_step <= update_range["high"]


def test_search_and_final_use_distinct_common_random_numbers():
    plan = create_plan({"model": {"string_length": 0.19}, "sim": {"friction": 0.11}}, seed_count=2)

    def get_conditions(number, final_of=None):
        trials = [Trial(number, plan.list_initial_points()[0], final_of, scores=[0.0] * count) for count in (0, 4)]
        return [
            (stage.settings.seed, stage.scoring_seed, stage.settings.sim) for stage in map(plan.plan_next_stage, trials)
        ]

    assert get_conditions(1) == get_conditions(2)
    assert get_conditions(0) == get_conditions(7, final_of=2)
    for column in zip(*get_conditions(1), *get_conditions(0), strict=True):
        assert len(set(column)) == 4
    for _, _, sim in get_conditions(1):
        assert sim.string_length == pytest.approx(0.19, abs=0.005)
        assert sim.friction == 0.11


def test_last_stage_uses_output_settings():
    plan = create_plan({"preset": "original"}, space=PRESET_SPACE)
    point = plan.list_initial_points()[1]
    stage_values = flatten_settings(plan.plan_next_stage(Trial(1, point, scores=[0.0] * 3)).settings)
    differing_keys = {
        key for key, value in flatten_settings(resolve(plan.build_config(point))).items() if value != stage_values[key]
    }
    assert {key for key in differing_keys if not key.startswith("sim.")} == {"seed", "training.film"}
