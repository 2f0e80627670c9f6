import json
from pathlib import Path

import numpy as np
import pytest
import torch

from adapters.storage.policy_file import save_policy
from domain.learning.networks import Network
from domain.learning.normalizer import Normalizer
from domain.learning.policy import NetworkPolicy

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")


@pytest.fixture
def export_policy(naocup, rng):
    """Return a function that exports a random policy, and returns (actions, observations, ONNX Runtime session)."""

    def run_export(settings, sizes):
        observations = (rng.standard_normal((200, sizes[0])) * np.geomspace(0.01, 50, sizes[0]) + 3).astype(np.float32)
        actor = Network.create_random(sizes, 1, 0.5, rng, torch.device("cpu"))
        policy = NetworkPolicy(actor, Normalizer.create_identity(sizes[0]).merge_observations(observations))
        save_policy(Path("policy.pt"), policy.get_state(), settings)
        assert naocup("export", "policy.pt", "--out=model.onnx")[0] == 0
        return np.array(list(map(policy, observations))), observations, onnxruntime.InferenceSession("model.onnx")

    return run_export


def test_game_model_matches_torch(export_policy, settings_with):
    settings = settings_with()
    expected, observations, model = export_policy(settings, (settings.game.observation_size, 256, 64, 32, 3))
    assert expected.std() > 0.05
    np.testing.assert_allclose(model.run(["action"], {"observation": observations})[0], expected, rtol=0, atol=1e-5)
    assert len(json.loads(model.get_modelmeta().custom_metadata_map["observations"])) == observations.shape[1]


def test_task_model_outputs_task_units(export_policy, settings_with):
    expected, observations, model = export_policy(settings_with("env=Pendulum-v1"), (3, 64, 1))
    np.testing.assert_allclose(model.run(["action"], {"observation": observations})[0], 2 * expected, rtol=0, atol=1e-5)


def test_export_rejects_existing_file_and_wrong_suffix(naocup):
    Path("model.onnx").write_text("mine")
    assert "exists already" in naocup("export", "run", "--out=model.onnx")[2]
    assert "ends in .onnx" in naocup("export", "run", "--out=policy.pt")[2]


@pytest.mark.parametrize("assignment", ["game.max_steps=3", "env=Pendulum-v1"])
def test_exported_model_scores_like_its_policy(export_policy, settings_with, naocup, assignment):
    settings = settings_with(assignment)
    export_policy(settings, (3, 8, 1) if settings.env else (settings.game.observation_size, 8, 3))
    returns = [
        naocup("evaluate", *arguments, "--episodes=1", "--json")[1]["mean_return"]
        for arguments in (
            ["policy.pt"],
            ["policy.pt", "--policy=model.onnx"],
            ["--policy=model.onnx", f"--set={assignment}"],
        )
    ]
    assert returns == pytest.approx([returns[0]] * 3, rel=1e-3)
