"""Selects the device of the updates."""

import itertools

import torch

from domain.errors import InputError
from domain.learning.settings import LearnerSettings

# Multiply-adds in a forward pass of the critics. Below this, a CPU core finishes an update in about the time that
# Python needs to launch its GPU kernels, so a GPU cannot be faster.
_MIN_CUDA_OPERATIONS = 25_000_000


def select_device(settings: LearnerSettings, input_size: int, *, has_cuda: bool) -> torch.device:
    """Return `settings.device`, resolving "auto" by the size of an update, so that a resumed run keeps its device."""
    if settings.device == "cuda" and not has_cuda:
        raise InputError("learner.device is cuda, but torch.cuda.is_available() is False. Set it to auto or cpu.")
    weight_count = sum(inputs * outputs for inputs, outputs in itertools.pairwise((input_size, *settings.hidden, 1)))
    is_large = settings.critics * settings.batch_size * weight_count >= _MIN_CUDA_OPERATIONS
    return torch.device(
        "cuda" if has_cuda and (settings.device == "cuda" or (settings.device == "auto" and is_large)) else "cpu"
    )
