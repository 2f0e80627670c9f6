"""Converts a fitted model to the settings of the simulated world that it describes."""

import math

import attrs

from domain.dynamics.settings import SimSettings
from domain.game.rig import Model, Rig
from domain.setting import Range

# The keys whose uniform range in `[sim]` corresponds to a mean and a standard deviation in `[model]`.
_JITTER_KEYS = {"command_delay": "command_jitter", "tracker_latency": "tracker_jitter"}
_SIM_FIELDS, _RIG_KEYS = attrs.fields_dict(SimSettings), tuple(attrs.fields_dict(Rig))
_COPIED_KEYS = tuple(key for key in attrs.fields_dict(Model) if key in _SIM_FIELDS.keys() - {*_RIG_KEYS, *_JITTER_KEYS})


def create_sim_settings(rig: Rig, model: Model) -> SimSettings:
    """Return the world with the geometry of `rig` and the dynamics and sensors of `model`."""
    values = {key: getattr(rig, key) for key in _RIG_KEYS} | {key: getattr(model, key) for key in _COPIED_KEYS}
    for key, jitter_key in _JITTER_KEYS.items():
        values[key] = _compute_uniform_range(key, getattr(model, key), getattr(model, jitter_key))
    values["rocking"] = model.effective_rocking
    # The fitted delay includes the motion cycle, and the fitted noise includes the pixel quantization.
    return SimSettings(**values, command_cycle=0.0, camera_width=0)


def _compute_uniform_range(key: str, mean: float, deviation: float) -> Range:
    """Return the uniform range with this `mean` and `deviation`, narrowed about the mean to the bounds of `key`."""
    low, high = _SIM_FIELDS[key].metadata["within"]
    half_width = min(math.sqrt(3) * deviation, mean - low, high - mean)
    return mean - half_width, mean + half_width
