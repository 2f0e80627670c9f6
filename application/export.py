"""Exports a policy as an ONNX model, after verifying that the model computes the same actions."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import attrs
import numpy as np

from application.settings.schema import Settings
from domain.arrays import Floats32
from domain.errors import InputError, RunError
from domain.explanation.inputs import list_input_names
from domain.game.settings import GameSettings
from domain.gym_trajectory import TaskSpace
from domain.learning.normalizer import Normalizer
from domain.learning.policy import NetworkPolicy
from domain.plugin import PluginSettings
from domain.ports import Policy

TOLERANCE = 1e-5  # on actions normalized to [-1, 1]

_NO_PLUGIN = PluginSettings()
_SAMPLE_COUNT = 1000  # observations on which the model is verified
_ROUNDING_ULPS = 2  # of float32 at an action bound; at a bound near 300, one ULP exceeds TOLERANCE


class ModelFormat(Protocol):
    def serialize_policy(self, policy: NetworkPolicy, space: TaskSpace, metadata: Mapping[str, str], /) -> bytes: ...

    def run_model(self, model: bytes, observations: Floats32, /) -> Floats32:
        """Map `observations` (N, observations) to actions (N, actions) in the task's units."""


class FileCreator(Protocol):
    def has_path(self, path: Path, /) -> bool: ...

    def create_file(self, path: Path, content: bytes, /) -> None:
        """Write `path` atomically, and never replace an existing file."""


@attrs.frozen
class ExportOutput:
    file: Path
    observations: int
    actions: int
    largest_difference: float  # between the model and torch, on actions normalized to [-1, 1]


@attrs.frozen
class PolicyExporter:
    load_policy: Callable[[Path], tuple[Policy, Settings]]
    get_task_space: Callable[[str], TaskSpace]
    model_format: ModelFormat
    files: FileCreator
    version: str  # of naocup

    def export_policy(self, run: Path, output_path: Path) -> ExportOutput:
        """Write the policy of `run` to `output_path`. Raise `RunError` if the model's actions exceed `TOLERANCE`."""
        if output_path.suffix.lower() != ".onnx":
            raise InputError(f"--out must be a file name that ends in .onnx, got {output_path}.")
        if self.files.has_path(output_path):
            raise InputError(f"{output_path} exists already. Choose another --out.")
        policy, settings = self.load_policy(run)
        if not isinstance(policy, NetworkPolicy):
            raise InputError(
                f"The policy of {run} is a motor primitive, and only a network can be exported. "
                "Run it with `play` or `evaluate`, or train a network with another --preset."
            )
        observation_size, *_, action_size = policy.actor.sizes
        if settings.env:
            space, metadata = self.get_task_space(settings.env), {"task": settings.env}
        else:
            space = TaskSpace.create_normalized(observation_size, action_size)
            metadata = build_game_metadata(settings.game, settings.plugin)
        model = self.model_format.serialize_policy(policy, space, {"naocup_version": self.version, **metadata})
        max_error = self._verify_model(model, policy, space)
        self.files.create_file(output_path, model)
        return ExportOutput(output_path, space.observation_size, action_size, max_error)

    def _verify_model(self, model: bytes, policy: NetworkPolicy, space: TaskSpace) -> float:
        """Return the largest difference between the normalized actions of `model` and `policy`."""
        observations = _sample_observations(policy.normalizer)
        expected = space.to_task_units(np.array(list(map(policy, observations))))
        half_range = np.where(space.low < space.high, (space.high - space.low) / 2, 1)
        rounding_error = _ROUNDING_ULPS * np.spacing(np.maximum(np.abs(space.low), np.abs(space.high))) / half_range
        errors = np.abs(self.model_format.run_model(model, observations) - expected) / half_range
        if not (errors <= TOLERANCE + rounding_error).all():
            raise RunError(
                f"The model's actions differ from the policy's by {errors.max():.1e}, "
                f"above the tolerance of {TOLERANCE:g}. No file was written."
            )
        return float(errors.max())


def _sample_observations(normalizer: Normalizer) -> Floats32:
    """Draw (N, observations) from the normal distribution with the mean and variance of `normalizer`."""
    noise = np.random.default_rng(0).standard_normal((_SAMPLE_COUNT, len(normalizer.shift)), np.float32)
    return normalizer.shift + noise / normalizer.scale


def build_game_metadata(game: GameSettings, plugin: PluginSettings = _NO_PLUGIN) -> dict[str, str]:
    names = [*list_input_names(game), *plugin.enabled_features]
    values: dict[str, object] = {"observations": names, "joints": game.joints, "period_s": game.step_time}
    values |= {"plugin_sha256": plugin.observation_digest} if plugin.observation_digest else {}
    return {"task": "Ball-in-a-Cup"} | {key: json.dumps(value) for key, value in values.items()}
