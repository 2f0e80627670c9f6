"""CLI commands on Gymnasium tasks."""

import shutil
import sys

import imageio.v3 as imageio
import numpy as np
import pytest

from adapters.storage import tensor_file
from adapters.storage.episode_files import read_episodes
from entrypoints import wiring
from tests.support.gym_tasks import REQUIRES_BOX2D

PENDULUM = ["--env=Pendulum-v1", "training.random_steps=200", "training.test_every=2", "training.test_episodes=2"]


def load_checkpoint(run):
    return tensor_file.load_state(run / "checkpoint.pt", "checkpoint")


def read_run_state(run):
    """Return the checkpoint, policy and tables of `run`, without wall times."""
    checkpoint = load_checkpoint(run)
    del checkpoint["tally"]["seconds"]
    checkpoint.pop("file_tails", None)  # copies of the last CSV rows, with their times
    episodes = [line.rpartition(",")[0] for line in (run / "episodes.csv").read_text().splitlines()]
    policy = tensor_file.load_state(run / "policy.pt", "policy")["policy"]
    return checkpoint, policy, episodes, (run / "experience.csv").read_text()


@pytest.mark.parametrize("checkpoint_survives", [True, False])
def test_resumed_run_equals_uninterrupted_run(naocup, train, tmp_path, checkpoint_survives):
    train("--run=uninterrupted", "--episodes=9", *PENDULUM)
    train("--run=resumed", "--episodes=3", *PENDULUM)  # it stops within a test
    if not checkpoint_survives:
        (tmp_path / "resumed/checkpoint.pt").unlink()
    assert naocup("resume", "resumed", "--episodes=9")[0] == 0
    np.testing.assert_equal(read_run_state(tmp_path / "resumed"), read_run_state(tmp_path / "uninterrupted"))


def test_tests_reuse_reset_seeds_and_evaluate_increments_its_seed(naocup, train, register_counter):
    task = register_counter()
    train("--env=Counter-v0", "--run=run", "--episodes=6", "training.test_every=1", "training.test_episodes=2")
    assert task.seeds[2:4] == task.seeds[5:7]  # the first reset is repeated, to check the seeding
    assert len(set(task.seeds)) == 4
    naocup("evaluate", "run", "--episodes=3", "--seed=40")
    assert task.seeds[7:] == [40, 40, 41, 42]


def test_task_without_success_flag_has_no_success_rate(naocup, train, register_counter):
    register_counter()
    _, trained, _ = train(
        "--env=Counter-v0", "--run=run", "--episodes=2", "training.test_every=1", "training.test_episodes=1"
    )
    assert (trained["best_test_rate"], trained["best_test_return"]) == (None, 5)
    _, score, _ = naocup("evaluate", "run", "--episodes=2", "--json")
    assert (score["success_rate"], score["ci95"], score["mean_return"], score["median_steps"]) == (None, None, 5, 5)
    assert "no notion of success" in naocup("evaluate", "run", "--episodes=2")[1]


def test_is_success_is_scored_and_only_successes_are_recorded(naocup, train, register_counter, tmp_path):
    task = register_counter(verdict=lambda seed: seed % 4 == 0)
    train("--env=Counter-v0", "--run=run", "--episodes=1")
    assert naocup("evaluate", "run", "--episodes=8", "--json")[1]["success_rate"] == 0.25
    task.seeds.clear()
    for count in (2, 3):
        _, recorded, _ = naocup("record", "--from=run", "--out=demos.csv", "--episodes", count, "--json")
        assert (recorded["episodes"], recorded["steps"]) == (count, 5 * count)
    assert [episode.success for episode in read_episodes(tmp_path / "demos.csv")] == [True] * 3
    assert len(set(task.seeds)) == len(task.seeds) - 2 > 3  # each command repeats its first reset


def test_cloning_reproduces_the_recorded_policy(naocup, train, tmp_path):
    train("--run=teacher", "--episodes=2", *PENDULUM)
    naocup("record", "--from=teacher", "--out=demos.csv", "--episodes=2")
    cloning = ["--preset=cloning", "training.pretraining_updates=400", "learner.actor_learning_rate=0.01"]
    assert train("--run=clone", "--env=Pendulum-v1", "--demos=demos.csv", *cloning)[0] == 0
    observations = np.vstack([episode.observations for episode in read_episodes(tmp_path / "demos.csv")])
    teacher_actions, clone_actions = (
        np.array([*map(wiring.load_policy(tmp_path / run)[0], observations)]) for run in ("teacher", "clone")
    )
    assert np.abs(clone_actions - teacher_actions).mean() < 0.2 * np.abs(teacher_actions).mean()


def test_recording_from_a_failing_game_policy_aborts(naocup, train, tmp_path):
    game = ["--rig=easy", "--preset=td3", "training.film=false"]
    train("--run=teacher", "--episodes=0", *game, "reward.steps_to_win=1")
    status, _, errors = naocup("record", "--from=teacher", "--out=demos.csv", "--set=game.max_steps=2")
    assert (status, "failed 30 times in a row" in errors) == (1, True)


def test_train_from_copies_weights_and_replay_of_the_same_task(train, tmp_path):
    train("--run=first", "--episodes=2", *PENDULUM)
    train("--run=second", "--episodes=0", "--from=first", *PENDULUM)
    first, second = (load_checkpoint(tmp_path / run)["learner"] for run in ("first", "second"))
    np.testing.assert_array_equal(first["networks"][0], second["networks"][0])
    np.testing.assert_array_equal(first["replay"]["actions"], second["replay"]["actions"])
    status, _, errors = train("--run=third", "--from=first", "--env=MountainCarContinuous-v0")
    assert (status, "other actions, observations or layers" in errors) == (2, True)


@REQUIRES_BOX2D
def test_lander_run_writes_report_and_video(naocup, train, tmp_path):
    train("--env=SparseLunarLander-v0", "--run=run", "--episodes=1")
    assert (tmp_path / "run/learning_curve.png").stat().st_size
    _, playback, _ = naocup("play", "run", "--video=video.mp4", "--json")
    steps = naocup("evaluate", "run", "--episodes=1", "--json")[1]["median_steps"]
    frames = list(imageio.imiter(tmp_path / "video.mp4"))
    assert (playback["catches"], len(frames), frames[0].shape) == (0, np.ceil(steps / 2) + 1, (400, 600, 3))


def test_stored_task_module_is_imported_only_with_env_flag(naocup, train, register_counter, tmp_path, monkeypatch):
    register_counter()
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "their_task.py").write_text("open('marker', 'w').close()")
    train("--env=their_task:Counter-v0", "--run=run", "--episodes=1")
    shutil.copy(tmp_path / "run/policy.pt", tmp_path)
    (tmp_path / "marker").unlink()
    del sys.modules["their_task"]
    for command in ("evaluate policy.pt", "play run --video=a.gif", "resume run", "record --from=run --out=a.csv"):
        status, _, errors = naocup(*command.split())
        assert (status, "If you trust it" in errors, (tmp_path / "marker").exists()) == (2, True, False)
    assert (naocup("report", "run", "--out=a.html")[0], (tmp_path / "marker").exists()) == (0, False)
    assert naocup("evaluate", "run", "--env=their_task:Counter-v0", "--episodes=1")[0] == 0
    assert (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --backend=gym", "--env Pendulum-v1"),
        ("train --backend=sim --env=Pendulum-v1", "cannot play"),
        ("train --env=CartPole-v1", "continuous actions"),
        ("train --env=Pendulum-v1 --preset=rehearse", "is for the game"),
        ("train --env=Pendulum-v1 --preset=cloning", "--demos"),
        ("record --env=Pendulum-v1 --out=a.csv", "--from RUN"),
        ("evaluate run --env=Pendulum-v1", "3 observations and 1 actions"),
        ("evaluate run --backend=nao --env=", "cannot play the game"),
        ("play run --video=a.gif", "cannot draw itself"),
        ("resume run --env=Pendulum-v1", "cannot change"),
    ],
)
def test_invalid_input_exits_2_and_writes_no_files(naocup, train, register_counter, tmp_path, command, message):
    register_counter()
    train("--env=Counter-v0", "--run=run", "--episodes=1")
    status, _, errors = naocup(*command.split())
    assert (status, message in errors) == (2, True), errors
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
