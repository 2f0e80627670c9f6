import pytest

from application.settings.layers import resolve
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background


@pytest.fixture(scope="package")
def game_run(tmp_path_factory):
    """A short run on the easy rig, with catches, misses, tests and updates. Copy it before modifying it."""
    training = {
        "practice_worlds": 0,
        "episodes": 18,
        "teacher_demos": 2,
        "planned_openings": 0,
        "random_steps": 1100,
        "opening_share": 0,
        "test_every": 12,
        "test_episodes": 2,
        "pass_rate": 0,
        "updates_per_step": 0.1,
    }
    settings = resolve({"rig_name": "easy", "game": {"max_steps": 80}, "training": training})
    train_in_background(settings, run_directory := tmp_path_factory.mktemp("runs") / "first", Session())
    return run_directory
