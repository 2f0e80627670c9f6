from pathlib import Path

import pytest

from application.monitoring.form_state import FormState
from application.monitoring.target import ExecutionTarget
from application.settings.layers import resolve, revise_settings

FILES = {Path("hard.toml"): {"rig_name": "hard", "nao": {"learner": "file.test", "unattended": True}}}


@pytest.mark.parametrize(("rig_name", "expected_name"), [("", "hard"), ("easy", "easy")])
def test_settings_file_names_the_rig_unless_the_form_does(rig_name, expected_name):
    form = FormState(origin="real", configs=("hard.toml",), rig_name=rig_name, learner=" form.test ")
    target = form.build_target([], FILES.__getitem__)
    settings = target.resolve_settings()
    assert (settings.rig_name, settings.nao.learner, settings.nao.unattended) == (expected_name, "form.test", False)
    assert settings.sim.string_length == {"hard": 0.2, "easy": 0.14}[expected_name]
    assert target.build_evaluation_changes(resolve())["rig_name"] == expected_name


def test_choice_is_kept_while_its_option_is_missing():
    form = FormState(demos="mine.csv")
    assert form.get_option("demos", ["", "other.csv"]) == ""
    assert form.get_option("demos", ["", "mine.csv"]) == "mine.csv"


def test_camera_replaces_the_observer():
    form = FormState(origin="real", learner="a.test", observer="b.test", camera_source="0", camera_color="blue")
    nao = form.build_target([], FILES.__getitem__).resolve_settings().nao
    assert (nao.observer, nao.camera.source, nao.camera.color) == ("", "0", "blue")


def test_command_line_addresses_replace_the_stored_ones():
    (form := FormState(learner="old.test", observer="kept.test")).apply_base_layers([{"nao": {"learner": "new.test"}}])
    assert (form.learner, form.observer) == ("new.test", "kept.test")


def test_robot_evaluation_drops_training_and_simulator_settings():
    layer = {"seed": 3, "training": {"episodes": 5}, "sim": {"drag": 0.1}, "game": {"max_steps": 7}}
    run_settings = resolve({"rig": {"string_length": 0.18}, "model": {"string_length": 0.17}})
    changes = ExecutionTarget("virtual", (layer,), "a.test", "b.test").build_evaluation_changes(run_settings)
    settings = revise_settings(run_settings, changes)
    assert changes.keys() == {"backend", "nao", "game"}
    assert (settings.game.max_steps, settings.rules.rig.string_length) == (7, 0.17)
