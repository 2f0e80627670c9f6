"""The manual's plugin, through the command line, the Gymnasium tasks and stored recordings."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from application.settings.layers import resolve
from domain.game.derivation import derive_episode
from entrypoints import wiring
from entrypoints.jobs.recording import SHIPPED
from entrypoints.jobs.training import resume, train
from tests.support.plugins import DOCUMENTED_SOURCE, load_function, write_plugin
from tests.support.training_fakes import skip_report

TASK = "entrypoints.gym:NaoBallInCup-v0"
SMALL_RUN = {
    "training": {"episodes": 8, "practice_worlds": 8, "planned_openings": 0, "teacher_demos": 1, "film": False},
    "game": {"max_steps": 3},
}


@pytest.fixture
def plugin_path(tmp_path):
    return write_plugin(tmp_path, DOCUMENTED_SOURCE, "smooth.py")


def test_run_needs_the_unchanged_plugin_and_never_imports_it(naocup, plugin_path):
    run = train(resolve(wiring.load_plugin(plugin_path), SMALL_RUN), Path("runs/run"), report_writer=skip_report).run
    policy, stored = wiring.load_policy(run / "policy.pt")
    assert (policy.actor.sizes[0], stored.plugin.features) == (stored.game.observation_size + 1, ("ball speed",))

    plugin_path.write_text(f"open('imported', 'w').close()\n{DOCUMENTED_SOURCE}")
    for command in (("resume", run), ("evaluate", run), ("train", "--config", run / "settings.toml")):
        status, _, errors = naocup(*command)
        assert (status, f"add --plugin {plugin_path}" in errors) == (2, True)
    assert naocup("runs")[0] == naocup("export", run, "--out", "model.onnx")[0] == 0
    assert "Pass that file as --plugin" in naocup("evaluate", "--policy", "model.onnx")[2]
    assert not Path("imported").exists()

    for command in ("resume", "evaluate"):
        status, _, errors = naocup(command, run, "--plugin", plugin_path)
        assert (status, "keeps that version as plugin.py" in errors) == (2, True)
    assert naocup("evaluate", run, "--plugin", run / "plugin.py", "--episodes", 1)[0] == 0
    changes = wiring.load_plugin(run / "plugin.py"), {"training": {"episodes": 16}}
    assert resume(run, *changes, report_writer=skip_report).result.episodes == 16


def test_broken_plugin_creates_nothing(naocup, tmp_path):
    path = write_plugin(tmp_path, "def compute_rewards(scene, step):\n    return step.rewards * float('nan')")
    status, _, errors = naocup("train", "--plugin", path, "--backend", "absent_module:open_robot")
    assert (status, errors.count("\n"), "returned nan" in errors) == (2, 1, True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("is_vector", [False, True])
def test_gymnasium_task_adds_the_feature_and_the_penalty(plugin_path, is_vector):
    def play_step(**arguments):
        task = gymnasium.make_vec(TASK, 2, **arguments) if is_vector else gymnasium.make(TASK, **arguments)
        task.reset(seed=0)
        observation, reward, *_ = task.step(np.full(task.action_space.shape, 0.5, np.float32))
        assert observation in task.observation_space
        task.close()
        return observation, reward

    (observation, reward), (extended, penalized) = play_step(), play_step(plugin=plugin_path)
    np.testing.assert_array_equal(extended[..., :-1], observation)
    assert extended[..., -1] == pytest.approx(np.linalg.norm(observation[..., 12:15], axis=-1), rel=1e-5)
    assert penalized == pytest.approx(reward - 0.01 * 0.75)


def test_recording_is_derived_under_the_plugin(plugin_path, tmp_path):
    recording = wiring.read_recordings(SHIPPED)[0]
    mutating_plugin = load_function(tmp_path, "compute_rewards(scene, step)", "scene.angles.fill(0) or step.won")
    original, derived, sparse = (
        derive_episode(recording, resolve(layer).rules).episode
        for layer in ({}, wiring.load_plugin(plugin_path), mutating_plugin)
    )
    assert derived.observations.shape[1] == original.observations.shape[1] + 1
    assert derived.rewards == pytest.approx(original.rewards - 0.01 * np.square(original.actions).sum(axis=1), abs=1e-6)
    np.testing.assert_array_equal(sparse.actions, original.actions)
    assert sparse.rewards.tolist() == [0] * (len(sparse) - 1) + [1]
