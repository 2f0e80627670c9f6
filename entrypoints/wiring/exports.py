"""Builds the ports of `export`."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path

from adapters.storage.files import create_file
from application.export import PolicyExporter
from application.settings.schema import Settings
from domain.arrays import Floats32
from domain.gym_trajectory import TaskSpace
from domain.learning.policy import NetworkPolicy
from domain.ports import Policy
from entrypoints.wiring.backends import get_task_space
from entrypoints.wiring.extras import require_extra


def create_exporter(load_policy: Callable[[Path], tuple[Policy, Settings]]) -> PolicyExporter:
    return PolicyExporter(load_policy, get_task_space, _OnnxFormat(), _LocalFiles(), version("naocup"))


class _OnnxFormat:
    """Imports the optional `onnx` package on first use, so that invalid arguments are reported without it."""

    def serialize_policy(self, policy: NetworkPolicy, space: TaskSpace, metadata: Mapping[str, str]) -> bytes:
        with require_extra("onnx", "Exporting a policy"):
            from adapters.onnx.model import serialize_policy

        return serialize_policy(policy, space, metadata)

    def run_model(self, model: bytes, observations: Floats32) -> Floats32:
        from adapters.onnx.model import run_model

        return run_model(model, observations)


class _LocalFiles:
    has_path, create_file = staticmethod(Path.exists), staticmethod(create_file)
