"""Commands recover a run whose files were deleted or truncated, and replace none of the user's files."""

import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

from adapters.storage.run_archive import RunArchive
from adapters.storage.run_lock import lock_directory
from application.settings.layers import parse_assignment, resolve
from entrypoints import wiring
from entrypoints.jobs import training
from entrypoints.jobs.evaluation import evaluate
from entrypoints.jobs.session import Session

FORMAT_1_RUN = Path(__file__).parent / "format_1" / "run"
ASSIGNMENTS = (
    "learner={hidden=[16,16], batch_size=16}",
    "training={episodes=4, planned_openings=0, teacher_demos=1, film=false, pretraining_updates=4}",
    "training={practice_worlds=0, random_steps=0, test_every=2, test_episodes=1, pass_rate=0}",
    "game.max_steps=5",
    "replay.capacity=2000",
)


@pytest.fixture(scope="module")
def trained_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "run"
    training.train_in_background(resolve(*map(parse_assignment, ASSIGNMENTS)), path, Session())
    return path


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch):
    """Stub rendering, which dominates the run time of these commands and is tested separately."""
    monkeypatch.setattr(training, "write_training_report", lambda path: (path, path))
    monkeypatch.setattr("application.reporting.report.add_details", lambda findings, *_: findings)
    monkeypatch.setattr("adapters.report.figure.ReportFigure.render_image", lambda *_: b"image")


@pytest.fixture
def run(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "runs" / "a")


def truncate_file(path, byte_count=12):
    os.truncate(path, path.stat().st_size - byte_count)


def read_directory(directory):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in directory.rglob("*") if path.is_file()}


def read_episode_numbers(run):
    recorded = [line.split(",")[0] for line in (run / "experience.csv").read_text().splitlines() if ",end," in line]
    return [row.episode for row in RunArchive(run).read_history().episodes], list(map(int, recorded))


@pytest.mark.parametrize("damage", [Path.unlink, truncate_file])
def test_resume_restores_the_best_policy(naocup, run, damage):
    expected = wiring.load_policy(run)[0].get_state()
    damage(run / "policy.pt")
    assert naocup("resume", run)[0] == 0
    np.testing.assert_equal(wiring.load_policy(run)[0].get_state(), expected)
    assert naocup("evaluate", run, "--episodes=1")[0] == 0


def test_resume_of_a_format_1_run_without_a_policy_writes_one(naocup, tmp_path):
    run = shutil.copytree(FORMAT_1_RUN, tmp_path / "run")
    (run / "policy.pt").unlink()
    assert naocup("resume", run)[0] == 0
    assert naocup("evaluate", run, "--episodes=1")[0] == 0


def test_resume_keeps_the_stored_evaluations_of_an_unchanged_policy(naocup, run):
    naocup("evaluate", run, "--episodes=1")
    assert naocup("resume", run, "--episodes=5")[0] == 0
    assert len(RunArchive(run).read_history().simulated_evaluations) == 1


def test_readers_skip_a_truncated_row(naocup, run):
    truncate_file(run / "episodes.csv")
    truncate_file(run / "experience.csv")
    assert [row.episode for row in RunArchive(run).read_history().episodes] == [1, 2, 3]
    assert naocup("report", run, "--out=report.html")[0] == 0
    assert naocup("train", "--from", run, "--run=b", *(f"--set={text}" for text in ASSIGNMENTS))[0] == 0


@pytest.mark.parametrize(
    ("name", "damage"),
    [("episodes.csv", truncate_file), ("experience.csv", truncate_file), ("episodes.csv", Path.unlink)],
)
def test_resume_restores_lost_rows_exactly(naocup, run, name, damage):
    expected = (run / name).read_text()
    damage(run / name)
    assert naocup("resume", run, "--episodes=6")[0] == 0
    assert (run / name).read_text().startswith(expected)
    assert read_episode_numbers(run) == ([1, 2, 3, 4, 5, 6],) * 2


@pytest.mark.parametrize("name", ["episodes.csv", "experience.csv"])
def test_resume_rebuilds_a_truncated_row_of_a_format_1_run(naocup, tmp_path, name):
    run = shutil.copytree(FORMAT_1_RUN, tmp_path / "run")
    truncate_file(run / name)
    assert naocup("resume", run, "--episodes=5")[0] == 0
    assert read_episode_numbers(run) == ([1, 2, 3, 4, 5],) * 2


def test_train_from_a_locked_run_writes_nothing_to_it(naocup, run):
    with (run / "experience.csv").open("a") as file:  # its trainer is in the middle of a write
        file.write("5,start,,,,,,,,,,simulated,1\n5,joints,0.0,0.1")
    with lock_directory(run):
        expected = read_directory(run)
        assert naocup("train", "--from", run, "--run=b", *(f"--set={text}" for text in ASSIGNMENTS))[0] == 0
        assert read_directory(run) == expected


def test_train_from_a_read_only_run(naocup, run):
    (run / ".lock").unlink(missing_ok=True)
    expected = read_directory(run)
    run.chmod(0o555)
    try:
        assert naocup("train", "--from", run, "--run=b", *(f"--set={text}" for text in ASSIGNMENTS))[0] == 0
    finally:
        run.chmod(0o755)
    assert read_directory(run) == expected


def test_evaluation_write_failure_reports_the_score(run):
    evaluate(run, episodes=1)
    limits, expected = resource.getrlimit(resource.RLIMIT_FSIZE), (run / "evaluations.jsonl").read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(expected) + 40, limits[1]))
    try:
        with pytest.raises(OSError, match=r"The score was not stored.*success_rate"):
            evaluate(run, episodes=1, seed=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run / "evaluations.jsonl").read_bytes() == expected


@pytest.mark.parametrize("joined", [False, True])
def test_truncated_evaluation_line_is_skipped(naocup, run, joined):
    naocup("evaluate", run, "--episodes=1")
    line = (run / "evaluations.jsonl").read_text()
    (run / "evaluations.jsonl").write_text(line + line[:40] + line * joined)
    naocup("evaluate", run, "--episodes=1", "--seed=7")
    evaluations = RunArchive(run).read_history().simulated_evaluations
    assert [evaluation.seed for evaluation in evaluations] == [0, *[0] * joined, 7]


def test_truncated_log_line_does_not_corrupt_the_next_record(naocup, run):
    truncate_file(run / "log.jsonl")
    naocup("resume", run)
    events = [json.loads(line)["event"] for line in (run / "log.jsonl").read_text().splitlines()]
    assert events.count("training") == 2


@pytest.mark.parametrize("name", ["settings.toml", "learning_curve.toml"])
def test_calibrate_replaces_no_file_of_a_run(naocup, run, name):
    (run / "learning_curve.png").write_bytes(b"image")
    expected = read_directory(run)
    status, _, errors = naocup("calibrate", run / "demonstrations.csv", "--out", run / name, "--overwrite")
    assert (status, "belongs to the run" in errors) == (2, True)
    assert read_directory(run) == expected


def test_report_replaces_only_a_report(naocup, run, tmp_path):
    (tmp_path / "my.html").write_text("mine\n")
    status, _, errors = naocup("report", run, "--out=my.html")
    assert (status, "not a naocup report" in errors, (tmp_path / "my.html").read_text()) == (2, True, "mine\n")
    assert [naocup("report", run, "--out=report.html")[0] for _ in range(2)] == [0, 0]


def test_report_export_replaces_no_foreign_file(naocup, run, tmp_path):
    (tmp_path / "simulated").mkdir()
    (tmp_path / "simulated/settings.csv").write_text("mine\n")
    assert naocup("report", run, "--out=report.html", "--export=.")[0] == 2
    assert {path.name: path.read_text() for path in (tmp_path / "simulated").iterdir()} == {"settings.csv": "mine\n"}


def test_report_skips_arguments_that_are_not_runs(naocup, run):
    (run.parent / "studies").mkdir()
    status, result, errors = naocup("report", *run.parent.iterdir(), "--out=all.html", "--json")
    assert (status, "studies is not a run" in errors) == (0, True)
    assert result["runs"] == 1
    assert naocup("report", run.parent / "studies", "--out=all.html")[0] == 2
    assert naocup("report", run, "misspelled", "--out=all.html")[0] == 2
