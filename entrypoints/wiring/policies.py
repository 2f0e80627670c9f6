"""Loads the policies of custom agents and of ONNX files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from application.settings.schema import Settings
from domain.errors import InputError
from entrypoints.wiring.extras import require_extra

if TYPE_CHECKING:
    from application.external_policy import ExternalPolicy


def read_policy_file(run: Path) -> tuple[dict[str, Any], Settings]:
    from adapters.storage.policy_file import read_policy_file

    return read_policy_file(run)


def load_model_policy(path: Path) -> ExternalPolicy:
    if path.suffix.lower() != ".onnx":
        raise InputError(f"--policy must be a file name that ends in .onnx, got {path}. Name a run without the flag.")
    with require_extra("onnx", "Playing an ONNX model"):
        from adapters.onnx.inference import load_model_policy

    return load_model_policy(path)
