import csv
import html
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from application.reporting.episode_sampling import sample_episodes
from application.reporting.scores import list_scores
from application.reporting.wear import compute_wear
from domain.primitives.scoring import parse_throws
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background


def read_headings(page):
    return {html.unescape(text) for text in re.findall(r"<h3>([^<]+)</h3>", page.read_text())}


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def copy_run(run, destination, *replacements):
    settings = shutil.copytree(run, destination) / "settings.toml"
    for old, new in replacements:
        settings.write_text(settings.read_text().replace(old, new, 1))
    return destination


def test_report_is_complete_self_contained_and_leaves_run_unmodified(naocup, game_run, tmp_path):
    modification_times = {path: path.stat().st_mtime_ns for path in game_run.iterdir()}
    assert naocup("report", game_run, "--out=new/report.html")[0] == 0
    assert read_headings(page := tmp_path / "new/report.html") >= {
        *("Learning Ball-in-a-Cup", "Losses on Ball-in-a-Cup", "Heat and robot time", "A catch", "Misses by cause"),
        "Interquartile means",
        *("What drives each joint", "The critic's value along an episode"),
        "The policy's motion against the demonstrations",
    }
    assert any(heading.startswith("A miss: ") for heading in read_headings(page))
    assert set(re.findall(r'(?:src|href)="(#|\w*)', page.read_text())) == {"#", "data"}
    assert {path: path.stat().st_mtime_ns for path in game_run.iterdir()} == modification_times


def test_report_separates_origins_and_escapes_names_and_notes(naocup, game_run, tmp_path):
    name = "=$1$<img src=x>"
    real = copy_run(game_run, tmp_path / name, ('"simulated"', '"real"'), ("seed = 0", "seed = 7"))
    (real / "notes.txt").write_text("<script>alert(1)</script>")
    for run in (real, simulated := copy_run(game_run, tmp_path / "other")):
        for file_name in ("experience.csv", "updates.csv", "checkpoint.pt"):
            (run / file_name).unlink()
    assert naocup("report", real, simulated, "--out=both.html", "--export=files")[0] == 0

    page = (tmp_path / "both.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not re.search("<script|<img src=x", page)
    differences = page[page.index("How the runs differ") : page.index("<details")]
    assert re.findall(r"<tr><td>([\w.]+)", differences) == ["seed"]
    for origin, expected_name in (("real", f"'{name}"), ("simulated", "other")):
        directory = tmp_path / "files" / origin
        assert {row["run"] for file in directory.glob("*.csv") for row in read_table(file)} == {expected_name}
        assert (directory / "learning.pdf").read_bytes().startswith(b"%PDF")
        assert expected_name.lstrip("'") in ElementTree.parse(directory / "learning.svg").getroot().itertext()

    training_rows = [row for row in read_table(game_run / "episodes.csv") if row["kind"] == "train"]
    first_attempts = [row["success"] == "1" and int(row["steps"]) <= 10 for row in training_rows]
    last_score = read_table(tmp_path / "files/real/results.csv")[-1]
    assert float(last_score["first_attempt_rate"]) == pytest.approx(np.mean(first_attempts), rel=1e-5)
    assert (int(last_score["episodes"]), int(last_score["successes"])) == (
        len(training_rows),
        sum(int(row["success"]) for row in training_rows),
    )


def test_task_report_has_return_curve(naocup, settings_with, tmp_path):
    settings = settings_with("env=Pendulum-v1", "training.episodes=1", "training.random_steps=999")
    train_in_background(settings, tmp_path / "task", Session())
    assert naocup("report", "task", "--out=task.html", "--export=files")[0] == 0
    assert read_headings(tmp_path / "task.html") >= {"Learning Pendulum-v1", "What drives each action"}
    curve = {row["measure"]: float(row["mean"]) for row in read_table(tmp_path / "files/simulated/learning.csv")}
    episode_row = read_table(tmp_path / "task/episodes.csv")[0]
    assert curve == pytest.approx(
        {measure: float(episode_row[measure]) for measure in ("total_reward", "steps")}, rel=1e-5
    )


def test_partially_written_episode_is_skipped(game_run, tmp_path):
    experience = copy_run(game_run, tmp_path / "run") / "experience.csv"
    experience.write_bytes(experience.read_bytes()[:-900])
    assert list(wiring.open_archive(tmp_path / "run").read_episodes([17, 18])) == [17]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--out=r.html"], "from 1 to"),
        ([".", "--out=r.html"], "is not a run"),
        ([".", "--out=r.csv"], "ends in .html"),
        ([".", "--out=r.html", "--success-threshold=95"], "from 0 to 1"),
        ([".", "--out=r.html", "--return-threshold=nan"], "finite"),
    ],
)
def test_invalid_arguments_exit_2_without_output(naocup, tmp_path, arguments, expected_message):
    status, _, errors = naocup("report", *arguments)
    assert (status, expected_message in errors, list(tmp_path.iterdir())) == (2, True, [])


def test_evaluation_is_listed_with_changes_until_policy_is_replaced(naocup, game_run, tmp_path):
    def list_episode_counts():
        return {
            score.label: score.episodes for score in list_scores(wiring.open_archive(tmp_path / "run").read_history())
        }

    copy_run(game_run, tmp_path / "run")
    assert naocup("evaluate", "run", "--episodes=1")[0] == 0
    assert naocup("evaluate", "run", "--episodes=2", "--rig=hard", "--set=game.max_steps=3")[0] == 0
    assert list(list_episode_counts().items())[:2] == [
        ("Evaluation", 1),
        ("Evaluation, rig_name = hard, game.max_steps = 3", 2),
    ]
    (tmp_path / "run/policy.pt").write_bytes(b"trained on")
    assert not any(label.startswith("Evaluation") for label in list_episode_counts())


def test_throw_episodes_are_timed_and_cropped_by_throw(naocup, tmp_path):
    assert naocup("train", "--preset=power", "--episodes=2", "--run=throws", "--set=training.film=false")[0] == 0
    archive = wiring.open_archive(tmp_path / "throws")
    run = archive.read_history()
    (sample,) = sample_episodes(run, archive)
    (throw,) = parse_throws(archive.read_episodes([2])[2].notes)
    sampled = next(episode for episode in (*sample.successes, *sample.failures) if episode.label.endswith(" 2"))
    assert sampled.raw.joints.times[0] == pytest.approx(throw.start_s - 0.5, abs=0.04)
    assert np.diff(compute_wear(run, archive.read_conditions()).playing_times) == pytest.approx(
        [throw.end_s - throw.start_s]
    )
    assert "Learning Ball-in-a-Cup in whole throws" in read_headings(tmp_path / "throws/report.html")
