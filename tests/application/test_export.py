from pathlib import Path

import attrs
import numpy as np
import pytest

from application.export import PolicyExporter
from application.settings.layers import resolve
from domain.errors import InputError, RunError
from domain.gym_trajectory import TaskSpace
from tests.support.reporting import create_policy

SPACE = TaskSpace(3, np.float32([0]), np.float32([4]))
MODEL_PATH = Path("model.onnx")


@attrs.define
class InMemoryModels:
    """Implements `ModelFormat` and `FileCreator`. Its model adds `offset` to the policy's actions."""

    offset: float = 0.0
    files: dict = attrs.field(factory=dict)
    model: tuple = ()

    def serialize_policy(self, policy, space, metadata):
        self.model = (policy, space)
        return metadata["task"].encode()

    def run_model(self, model, observations):
        policy, space = self.model
        return space.to_task_units(np.array(list(map(policy, observations)))) + self.offset

    def has_path(self, path):
        return path in self.files

    def create_file(self, path, content):
        self.files[path] = content


def export_policy(models, policy):
    exporter = PolicyExporter(lambda run: (policy, resolve({"env": "Task-v0"})), lambda _: SPACE, models, models, "1")
    return exporter.export_policy(Path("run"), MODEL_PATH)


def test_export_writes_verified_model_once():
    output = export_policy(models := InMemoryModels(), create_policy(3, 4, 1))
    assert attrs.astuple(output) == (MODEL_PATH, 3, 1, 0.0)
    assert models.files == {MODEL_PATH: b"Task-v0"}
    with pytest.raises(InputError, match="exists already"):
        export_policy(models, create_policy(3, 4, 1))


@pytest.mark.parametrize("offset", [1e-4, np.nan])
def test_export_writes_nothing_if_model_exceeds_tolerance(offset):
    with pytest.raises(RunError, match="tolerance"):
        export_policy(models := InMemoryModels(offset), create_policy(3, 4, 1))
    assert models.files == {}


def test_export_rejects_policy_without_network():
    with pytest.raises(InputError, match="only a network"):
        export_policy(InMemoryModels(), lambda observation: observation)
