"""`policy.pt`: a policy together with the settings that it was trained with."""

from pathlib import Path
from typing import Any

from adapters.storage import tensor_file
from application.settings.layers import find_differences, resolve
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.training.agent import are_states_equal
from domain.errors import InputError
from domain.learning.policy import NetworkPolicy
from domain.policies import AnyPolicy
from domain.primitives.policies import load_searched_policy

NAME = "policy.pt"


def save_policy(path: Path, policy: dict[str, Any], settings: Settings) -> None:
    """Write `policy` unless `path` already holds it: evaluations.jsonl identifies a policy by the file's hash."""
    stored = _read_content(path)
    if stored and are_states_equal(stored["policy"], policy):
        changed_keys = find_differences(resolve(stored["settings"]), settings)
        if all(key.startswith("training.") for key in changed_keys):
            return
    tensor_file.save_state(path, "policy", {"policy": policy, "settings": unstructure_settings(settings)})


def read_policy_state(path: Path) -> dict[str, Any] | None:
    """Return None if `path` is missing or damaged."""
    return content["policy"] if (content := _read_content(path)) else None


def load_policy(run: Path) -> tuple[NetworkPolicy, Settings]:
    """Load a network policy. Raise InputError for a policy-search run."""
    policy, settings = load_any_policy(run)
    if not isinstance(policy, NetworkPolicy):
        raise InputError(
            f"This command requires an actor-critic network, but {run} was trained by {settings.search.learner}."
        )
    return policy, settings


def load_any_policy(run: Path) -> tuple[AnyPolicy, Settings]:
    """Load the policy and settings from `run`, a run directory or a policy file."""
    state, settings = read_policy_file(run)
    deserialize = load_searched_policy if settings.search.enabled else NetworkPolicy.from_state
    try:
        return deserialize(state), settings
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{run} holds the policy of a custom agent. In Python, pass its agent_factory to evaluate or play_policy."
        ) from error


def read_policy_file(run: Path) -> tuple[dict[str, Any], Settings]:
    """Return the policy's state and settings from `run`, a run directory or a policy file."""
    path = run / NAME if run.is_dir() else run
    if not path.exists():
        raise InputError(f"There is no policy at {path}. Name a directory that `train` created, or its {NAME}.")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path} is not a run. To evaluate or play an ONNX model, pass it as --policy {path}.")
    content = tensor_file.load_state(path, "policy")
    return content["policy"], resolve(content["settings"])


def _read_content(path: Path) -> dict[str, Any] | None:
    try:
        return tensor_file.load_state(path, "policy") if path.exists() else None
    except tensor_file.DamagedError:
        return None
