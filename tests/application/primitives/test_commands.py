"""Policy search through the Python API and the CLI."""

import csv
import shutil

import numpy as np
import pytest

from adapters.gym.motor.three_joint_arm import compute_analytic_control
from application.rollout import play_episode
from application.stop import Stop
from entrypoints import wiring
from entrypoints.jobs import evaluation, training
from entrypoints.jobs.recording import SHIPPED
from entrypoints.jobs.session import Session
from entrypoints.wiring.primitives import load_any_policy
from tests.support.virtual_nao_server import AT_REST

QUICK = ("preset=power", "training={teacher_demos=1, film=false}")


@pytest.fixture
def train_run(settings_with, tmp_path):
    def train_or_resume(name, *assignments):
        training.train_in_background(settings_with(*assignments), tmp_path / name, Session())
        return tmp_path / name

    return train_or_resume


def read_episode_rows(run):
    with (run / "episodes.csv").open() as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def load_weights(run):
    return load_any_policy(run)[0].get_state()["weights"]


@pytest.mark.parametrize(
    "assignments",
    [
        (*QUICK, "throw.space=task", "game.max_steps=30"),
        ("env=TBall-v0", "preset=gpomdp", "search.batch=3"),
        ("env=ThreeJointArm-v0", "preset=rwr", "search.batch=3"),
    ],
)
def test_resumed_search_equals_uninterrupted_search_with_or_without_checkpoint(train_run, assignments):
    assignments = (*assignments, "training={test_every=6, test_episodes=1}")
    reference_run = train_run("reference", *assignments, "training.episodes=7")
    train_run("resumed", *assignments, "training.episodes=4")
    for _ in range(2):
        resumed_run = train_run("resumed", *assignments, "training.episodes=7")
        assert read_episode_rows(resumed_run) == read_episode_rows(reference_run)
        np.testing.assert_array_equal(load_weights(resumed_run), load_weights(reference_run))
        (resumed_run / "checkpoint.pt").unlink()


def test_power_learns_throw_and_policy_file_is_self_contained(train_run, tmp_path):
    demonstration = (f"training.demos={SHIPPED}", "search.demonstration=2")
    run = train_run("run", "preset=power", *demonstration, "throw.calm=false", "sim.start_swing=0.004")
    policy_path = shutil.copy(run / "policy.pt", tmp_path / "copy.pt")
    assert sum(row["success"] == "1" for row in read_episode_rows(run)[:5]) < 3
    assert evaluation.evaluate(policy_path, {"throw": {"tries": 1}}, episodes=10).success_rate >= 0.7
    assert np.array_equal(
        load_weights(train_run("next", *QUICK, f"training.start_from={run}", "training.episodes=0")), load_weights(run)
    )


def test_search_converged_to_miss_restarts_and_resumes_exactly(train_run):
    assignments = (
        *QUICK,
        "throw.calm=false",
        "search.settling=2",
        "training={teacher_demos=2, test_every=2, test_episodes=1}",
    )
    reference_run = train_run("reference", *assignments, "training.episodes=6")
    assert (reference_run / "log.jsonl").read_text().count("starting afresh") == 1
    train_run("resumed", *assignments, "training.episodes=2")
    train_run("resumed", *assignments, "training.episodes=4")
    assert read_episode_rows(train_run("resumed", *assignments, "training.episodes=6")) == read_episode_rows(
        reference_run
    )


def test_rehearsal_plays_probe_then_single_throws(train_run):
    run = train_run("run", *QUICK, "rehearsal={enabled=true, probes=1, worlds=2}", "training={episodes=3, steps=10}")
    assert [(row["kind"], row["total_steps"]) for row in read_episode_rows(run)] == [
        ("probe", "0"),
        *[("test", "10")] * 2,
    ]
    assert [row["steps"] for row in read_episode_rows(run)[1:]] == ["1", "1"]
    assert load_any_policy(run)[1].throw.tries > 1


def test_local_models_learn_to_track(train_run, settings_with):
    run = train_run("run", "env=ThreeJointArm-v0", "preset=rwr", "training.episodes=20")
    with wiring.open_environment(settings_with("env=ThreeJointArm-v0"), Stop()) as task:
        policies = (compute_analytic_control, load_any_policy(run)[0], lambda _: np.zeros(3, np.float32))
        analytic, learned, idle = (-play_episode(task, policy, seed=0).episode.total_reward for policy in policies)
    assert analytic < 0.5
    assert learned < 1.5 < 30 < idle


def test_play_writes_video_of_motor_task(train_run, naocup, tmp_path):
    run = train_run("run", "env=SwingUp-v0", "preset=enac", "training.episodes=0")
    status, _, errors = naocup("play", run, "--video=swing.gif")
    assert status == 0, errors
    assert (tmp_path / "swing.gif").read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--env=Pendulum-v1"], "does not count its steps"),
        (["--env=ThreeJointArm-v0"], "must be rwr"),
        (["--set=training.teacher_demos=0"], "no demonstration"),
        (["--set=search.demonstration=11"], "only 10"),
        (["--set=throw.judge=operator", "--unattended"], "throw.judge"),
        (["--set=search=3"], "is a table"),
    ],
)
def test_invalid_input_is_reported_and_creates_no_run_directory(naocup, tmp_path, flags, message):
    status, _, errors = naocup("train", "--preset=power", "--run=run", *flags)
    assert status == 2
    assert message in " ".join(errors.split())
    assert not (tmp_path / "run").exists()


def test_power_runs_on_virtual_nao_with_and_without_observer(train_run, virtual_nao):
    addresses = virtual_nao.addresses
    robot = (*QUICK, "backend=nao", f"nao.learner={addresses['learner']!r}", "training.episodes=1")
    observed_run = train_run("observed", *robot, f"nao.observer={addresses['observer']!r}", "game.max_steps=20")
    rated_run = train_run("rated", *robot, "throw.judge=operator")
    assert virtual_nao.get_state()["learner"].items() >= AT_REST.items()
    for run, observed in ((observed_run, True), (rated_run, False)):
        (recording,) = wiring.read_recordings(run / "experience.csv")
        assert (recording.origin, len(recording.ball_measurements) > 0) == ("virtual", observed)
        assert np.ptp(recording.joints.values, axis=0).max() > 0.3
        assert 0 < float(read_episode_rows(run)[0]["total_reward"]) <= 1
