from pathlib import Path

import numpy as np
import pytest

from application.settings.schema import Settings

pytest.importorskip("onnx")

from adapters.onnx.inference import load_model_policy
from tests.support.onnx_models import write_linear_model

OBSERVATION_SIZE = Settings().game.observation_size
ZEROS = np.zeros((OBSERVATION_SIZE, 3), np.float32)


@pytest.mark.parametrize("has_runtime", [True, False])
@pytest.mark.parametrize(
    ("dtype", "input_shape"),
    [(np.float32, None), (np.float64, [4]), (np.float32, [1, "time", 4]), (np.float32, ["batch", "size"])],
)
def test_model_computes_its_action_output(tmp_path, monkeypatch, rng, has_runtime, dtype, input_shape):
    if not has_runtime:
        monkeypatch.setattr("adapters.onnx.inference.find_spec", lambda _: None)
    weights, observation = rng.normal(size=(4, 2)).astype(dtype), np.arange(4, dtype=np.float32)
    policy = load_model_policy(write_linear_model(tmp_path / "m.onnx", weights, input_shape))
    np.testing.assert_allclose(policy.select_action(observation).ravel(), observation @ weights, atol=1e-5)


def test_external_weights_are_loaded_and_change_the_digest(tmp_path):
    digests = set()
    for weight in (1, 2):
        (directory := tmp_path / str(weight)).mkdir()
        options = {"save_as_external_data": True, "size_threshold": 0, "location": "m.data"}
        policy = load_model_policy(write_linear_model(directory / "m.onnx", np.float32([[weight]]), **options))
        assert policy.select_action(np.ones(1, np.float32)) == weight
        digests.add(policy.digest)
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("write_model", "message"),
    [
        (lambda path: None, "There is no model file"),
        (lambda path: path.write_bytes(b""), "Cannot load m.onnx"),
        (lambda path: path.write_bytes(write_linear_model(path, ZEROS).read_bytes()[:-40]), "Cannot load m.onnx"),
        (lambda path: write_linear_model(path, ZEROS[1:]), f"an observation has {OBSERVATION_SIZE} values"),
        (lambda path: write_linear_model(path, ZEROS[1:], ["batch", "size"]), "failed on an observation"),
        (lambda path: write_linear_model(path, ZEROS[:, :2]), "shape (1, 2), expected (3,)"),
        (lambda path: write_linear_model(path, ZEROS + np.nan), "non-finite action"),
        (lambda path: write_linear_model(path, ZEROS.astype(np.int32)), "must be of type float16"),
        (lambda path: write_linear_model(path, ZEROS, extra_inputs=["state"]), "must have one input"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate", "play"])
def test_invalid_model_is_refused_before_the_backend_is_imported(naocup, command, write_model, message):
    write_model(Path("m.onnx"))
    files = set(Path().iterdir())
    status, _, errors = naocup(command, "--policy=m.onnx", "--backend=absent_robot:open_robot")
    assert (status, message in errors, errors.count("\n")) == (2, True, 1), errors
    assert set(Path().iterdir()) == files


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate", "Name a run directory, or an ONNX model"),
        ("evaluate m.onnx", "pass it as --policy m.onnx"),
        ("evaluate --policy=policy.pt", "ends in .onnx"),
        ("evaluate --policy=m.onnx --set=training.episodes=3", "only to training"),
        ("evaluate --policy=m.onnx --set=seed=3", "Use --seed"),
        ("evaluate --policy=m.onnx --set=preset=power", "plays whole throws"),
        ("evaluate --correct=1=caught", "Name the evaluation to correct"),
        ("play --policy=m.onnx --set=backend=nao", "with the flag --backend nao"),
        ("play --policy=m.onnx --backend=nao --video=v.mp4", "only to simulated episodes"),
    ],
)
def test_invalid_arguments_are_refused(naocup, command, message):
    write_linear_model("m.onnx", ZEROS)
    status, _, errors = naocup(*command.split())
    assert (status, message in errors) == (2, True), errors
