import json
import shutil

import imageio.v3 as imageio
import pytest

SHORT_TRAINING_FLAGS = (
    "--set=training={steps=20000, planned_openings=3, teacher_demos=0, test_episodes=4}",
    "--set=game.max_steps=12",
)
MINIMAL_RUN_FLAGS = (
    "--set=training={pretraining_updates=20, planned_openings=0}",
    "--set=training.film=false",
    "--set=game.max_steps=2",
    "--set=replay.capacity=2000",
)


def test_short_run_learns_and_writes_complete_run_directory(naocup, tmp_path, monkeypatch):
    for name in ("_WIDTH", "_HEIGHT"):  # the test of `play` renders at full size
        monkeypatch.setattr(f"adapters.sim.viewer.{name}", 64)
    status, result, _ = naocup("train", "--backend=sim", "--rig=easy", *SHORT_TRAINING_FLAGS, "--json")
    assert status == 0
    run = tmp_path / result["run"]
    assert result.keys() >= {"run", "episodes", "steps", "updates", "seconds"}
    assert {path.name for path in run.iterdir()} >= {
        *("settings.toml", "episodes.csv", "practice.csv", "updates.csv", "experience.csv", "log.jsonl"),
        *("checkpoint.pt", "policy.pt", "report.html", "learning_curve.png", "catch.gif"),
    }
    assert "trained" in [json.loads(line)["event"] for line in (run / "log.jsonl").read_text().splitlines()]
    assert len(imageio.imread(run / "catch.gif")) > 10

    _, score, _ = naocup("evaluate", run, "--episodes=40", "--json")
    assert score["ci95"][0] > 0.4  # random play catches about a fifth on this rig, in 100 steps

    flags = ("--episodes=4", "--json")
    (tmp_path / "policy-only").mkdir()
    shutil.copy(run / "policy.pt", tmp_path / "policy-only")
    assert naocup("evaluate", "policy-only", *flags)[1] == naocup("evaluate", run, *flags)[1]


@pytest.mark.parametrize("name", ["demos.csv", "demos.pkl"])
@pytest.mark.usefixtures("no_training_report")
def test_record_appends_to_file_that_train_loads(naocup, name):
    first = naocup("record", "--backend=sim", "--episodes=1", "--out", name, "--json")[1]
    second = naocup("record", "--backend=sim", "--episodes=2", "--out", name, "--json")[1]
    assert (first["episodes"], second["episodes"]) == (1, 2)
    assert 0 < first["steps"] < second["steps"]
    status, _, errors = naocup("train", "--demos", name, "--episodes=1", "--preset=original", *MINIMAL_RUN_FLAGS)
    assert status == 0
    assert "demonstrations episodes=2" in errors


def test_play_writes_video_and_reports_missing_display(naocup, tmp_path, monkeypatch):
    naocup("train", "--run=<b>run", "--episodes=1", *MINIMAL_RUN_FLAGS)
    assert "<b>" not in (tmp_path / "<b>run/report.html").read_text()
    assert naocup("play", "<b>run", "--video=film.mp4")[0] == 0
    assert imageio.imread(tmp_path / "film.mp4").shape[0] > 20
    monkeypatch.delenv("DISPLAY", raising=False)
    status, _, errors = naocup("play", "<b>run")
    assert (status, "--video" in errors) == (2, True)
