from pathlib import Path

import attrs
import pytest

from application.settings.layers import parse_assignment
from application.stop import Stop
from application.tuning.tune import TuningRequest, tune_settings
from application.workers import SerialPool
from entrypoints.jobs.run_executor import JobRunExecutor
from entrypoints.wiring.tuning import create_tuning_ports
from tests.support.experiments import NULL_PROGRESS, FakeExecutor, get_trial_number

SHORT_GAME_FLAGS = ["--preset=original", "--episodes=4", "--seeds=1", "--scoring-episodes=1", "--set=game.max_steps=3"]
SHORT_GAME_FLAGS += [
    "--set=training.pretraining_updates=8",
    "--set=training.teacher_demos=2",
    "--set=learner.hidden=[8]",
]
SHORT_TASK = ("env=Pendulum-v1", "training.episodes=2", "training.random_steps=0", "training.updates_per_step=0.04")


def create_serial_ports(output_path, request, executor):
    ports = create_tuning_ports(output_path, request, [], executor, None, NULL_PROGRESS, Stop())
    return attrs.evolve(ports, pool=SerialPool())


def test_staged_run_scores_as_uninterrupted_run(tmp_path):
    request, executor = TuningRequest(1, 1, scoring_episodes=1), JobRunExecutor()
    ports = attrs.evolve(create_serial_ports(tmp_path / "tuned.toml", request, executor), render_report=lambda _: b"")
    summary = tune_settings(request, list(map(parse_assignment, (*SHORT_TASK, "learner.hidden=[8]"))), ports).summary
    assert (summary.improved, len(summary.start.scores)) == (False, 4)
    assert not list((tmp_path / "tuned.study/runs").iterdir())

    stage = summary.plan.plan_next_stage(attrs.evolve(summary.start, scores=summary.start.scores[:3]))
    executor.train_run(stage.settings, tmp_path / "run", Stop())
    evaluation = executor.evaluate_run(tmp_path / "run", {}, 1, stage.scoring_seed, Stop())
    assert evaluation.mean_return == summary.start.curve[-1]


@pytest.mark.usefixtures("no_training_report")
def test_worker_process_trains_game_and_diverged_trial_fails_alone(naocup):
    Path("space.toml").write_text("learner.initial_value.choices = [0, 1e38]")
    status, result, errors = naocup("tune", *SHORT_GAME_FLAGS, "--space=space.toml", "--out=tuned.toml", "--json")
    assert (status, result["complete"], result["failed"], result["changes"]) == (0, 1, 1, {})
    assert (result["trials"], result["improved"], result["best_score"]) == (2, False, result["baseline_score"])
    assert "diverged" in errors
    assert "diverged" in Path("tuned.html").read_text()
    assert naocup("train", "--config=tuned.toml", "--run=run", "--episodes=0", "--set=training.film=false")[0] == 0


def test_report_escapes_study_name_and_contains_all_figures(tmp_path):
    request = TuningRequest(8, 1)
    executor = FakeExecutor(lambda run_directory, settings: get_trial_number(run_directory) + settings.learner.discount)
    ports = create_serial_ports(tmp_path / "<i>&.toml", request, executor)
    page = tune_settings(request, [{"env": "Pendulum-v1"}], ports).report.read_text()
    assert "<h1>&lt;i&gt;&amp;</h1>" in page
    assert all(f"<h3>{title}</h3>" in page for title in ("The search", "Importance", "Learning on new seeds"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--backend=nao"], "never on a robot"),
        (["--backend=not_imported:create_hardware"], "never on a robot"),
        (["--out=mine.toml"], "has no study"),
        (["--out=mine.toml", "--config=mine.toml"], "is an input"),
        (["--out=tuned.json"], "ends in .toml"),
        (["--space=mine.toml"], "mine.toml: seed says what is trained"),
        (["--demos=missing.csv"], "missing.csv"),
        (["--env=Nothing-v0"], "Nothing"),
        (["--set=training.start_from=run"], "from scratch"),
        (["--storage=mysql://ada:hunter2@127.0.0.1/db"], "takes postgresql://"),
        (["--storage=postgresql://ada:x@hunter2@127.0.0.1/db"], "takes postgresql://"),
        (["--storage=postgresql://ada:hunter2/db"], "takes postgresql://"),
    ],
)
def test_invalid_input_is_rejected_without_writing(naocup, flags, message):
    Path("mine.toml").write_text("seed = 3")
    status, _, errors = naocup("tune", *flags, *([] if flags[0].startswith("--out") else ["--out=tuned.toml"]))
    assert status == 2
    assert message in errors
    assert "hunter2" not in errors
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("mine.toml", "seed = 3")]
