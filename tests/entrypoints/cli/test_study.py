import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from entrypoints import wiring
from entrypoints.jobs.recording import SHIPPED

STUDY_FILE = """
env = "Pendulum-v1"
preset = "h1"
learner = { hidden = [8], batch_size = 8 }
replay.capacity = 2000
training = { episodes = 3, pretraining_updates = 10, updates_per_step = 0.05, checkpoint_every = 10 }
teacher = { training.episodes = 0, replay.capacity = 2000 }

[study]
seeds = [1, 2]
figures = []
window = 2
evaluation_episodes = 1
demonstrations = 1

[[variant]]
name = "=taught"

[[variant]]
name = "alone"
training.demos = ""
"""
STUDY_COMMAND = ("study", "small.toml", "--jobs=1", "--json")
SINGLE_EPISODE_FLAGS = ("--set=study.seeds=[1]", "--set=training.episodes=1")


@pytest.fixture(autouse=True)
def write_study_file(tmp_path):
    (tmp_path / "small.toml").write_text(STUDY_FILE)


def read_rows(name, output_directory="runs/studies"):
    return list(csv.DictReader(Path(output_directory, "small", f"{name}.csv").read_text().splitlines()))


def test_figures_match_runs_and_finished_runs_are_reused(naocup):
    first = naocup(*STUDY_COMMAND, "--set=study.seeds=[1]")[1]
    assert (first["runs"], first["reused"], read_rows("summary")[0]["evaluated_return_ci95_low"]) == (2, 0, "")
    assert first["summaries"][0]["evaluated_return"][1:] == [None, None]
    second = naocup(*STUDY_COMMAND, "--set=study.figures=['curves', 'seeds', 'boxes', 'batches']")[1]
    assert (second["runs"], second["reused"]) == (4, 2)
    assert sum(Path(file).read_bytes().startswith((b"\x89PNG", b"%PDF")) for file in second["files"]) == 8

    iqms = [row["iqm"] for row in second["aggregates"]]
    assert iqms == [[pytest.approx(row["evaluated_return"][0]), None, None] for row in second["summaries"]]
    assert [bool(row["demonstrations_sha256"]) for row in read_rows("provenance")] == [True, True, False, False]

    histories = [
        wiring.open_archive(Path(row["run"])).read_history()
        for row in read_rows("runs")
        if row["variant"] == "'=taught"
    ]
    window_means = [np.mean([row.total_reward for row in run.episodes[1:]]) for run in histories]
    point = read_rows("curves")[2]
    expected = (np.mean(window_means), np.std(window_means, ddof=1))
    assert (float(point["mean"]), float(point["deviation"])) == pytest.approx(expected, rel=1e-5)


def test_killed_study_resumes_to_identical_results(naocup):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
    command = (*STUDY_COMMAND, "--set=study.seeds=[1]")
    with subprocess.Popen([sys.executable, "-m", "entrypoints.cli", *command], env=environment) as process:
        while process.poll() is None and len(list(Path().glob("runs/studies/runs/*h1*/experience.csv"))) < 2:
            time.sleep(0.005)
        process.kill()
    resumed, uninterrupted = naocup(*command)[1], naocup(*command, "--out=unbroken")[1]
    assert resumed["reused"] >= 1
    assert resumed["summaries"] == uninterrupted["summaries"]
    for row, expected_row in zip(read_rows("runs"), read_rows("runs", "unbroken"), strict=True):
        assert (
            Path(row["run"], "experience.csv").read_bytes() == Path(expected_row["run"], "experience.csv").read_bytes()
        )


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        (f"training.demos = '{SHIPPED}'\ndemos.first = 800", "asks for 800"),
        ("training.demos = 'missing.csv'", "missing.csv"),
        ("training.start_from = 'missing'", "no policy at missing"),
        ("preset = 'cloning'\ntraining.demos = ''", "only copies demonstrations"),
    ],
)
def test_invalid_variant_is_rejected_before_training(naocup, variant, message):
    variants = f"[[variant]]\nname = 'good'\n[[variant]]\nname = 'bad'\n{variant}"
    Path("small.toml").write_text(f"training.episodes = 0\n[study]\nseeds = [1]\nevaluation_episodes = 1\n{variants}")
    status, _, errors = naocup(*STUDY_COMMAND)
    assert (status, Path("runs/studies").exists()) == (2, False)
    assert "small.toml: bad: " in errors
    assert message in errors


def test_failed_run_exits_with_1_and_changed_budget_with_2(naocup):
    variants = "[[variant]]\nname = 'good'\n[[variant]]\nname = 'bad'\nlearner.initial_value = 1e38"
    Path("small.toml").write_text(
        STUDY_FILE.partition("teacher =")[0] + f"[study]\nevaluation_episodes = 1\nfigures = []\n{variants}"
    )
    status, _, errors = naocup(*STUDY_COMMAND, *SINGLE_EPISODE_FLAGS)
    assert (status, [row["variant"] for row in read_rows("summary")]) == (1, ["good"])
    assert "Pendulum-v1-h1-seed1" in errors.partition("runs failed")[2]

    settings_file = Path(read_rows("runs")[0]["run"], "settings.toml")
    settings_file.write_text(settings_file.read_text().replace("\nepisodes = 1\n", "\nepisodes = 5\n"))
    status, _, errors = naocup(*STUDY_COMMAND, *SINGLE_EPISODE_FLAGS)
    assert status == 2
    assert "training.episodes = 5" in errors
