"""Presets of published algorithms, and the defaults for Gymnasium tasks."""

import pytest

from application.settings.layers import resolve
from application.settings.published import PUBLISHED, TD3
from application.settings.structuring import unstructure_settings
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background


def test_task_defaults_override_every_game_specific_default():
    defaults = unstructure_settings(resolve())
    assert set(defaults["learner"]) - set(TD3["learner"]) == {"device"}
    assert set(defaults["replay"]) - set(TD3["replay"]) == {"capacity"}
    training = resolve({"env": "Any-v0"}).training
    assert (training.planned_openings, training.opening_share, training.restarts, training.pass_rate) == (0, 0, 0, 0)


@pytest.mark.parametrize("preset", PUBLISHED)
def test_published_preset_is_identical_on_every_task(preset):
    game = resolve({"preset": preset})
    for env in ("Any-v0", "Pendulum-v1", "SparseLunarLander-v0"):
        task = resolve({"preset": preset, "env": env, "training": {"demos": "some.csv"}})
        assert (task.learner, task.replay) == (game.learner, game.replay)
        assert all(getattr(task.training, key) == getattr(game.training, key) for key in TD3["training"])


@pytest.mark.parametrize("preset", PUBLISHED)
def test_published_preset_trains_on_the_game(settings_with, tmp_path, preset):
    settings = settings_with(
        f"preset={preset}",
        "training={episodes=1, teacher_demos=1, pretraining_updates=4, updates_per_step=0.2, film=false}",
        "learner={hidden=[8], batch_size=16}",
        "replay.capacity=2000",
        "game.max_steps=8",
    )
    assert train_in_background(settings, tmp_path / "run", Session()).updates >= 4


def test_explicit_setting_overrides_task_default():
    assert resolve({"env": "Pendulum-v1", "learner": {"discount": 0.5}}).learner.discount == 0.5
