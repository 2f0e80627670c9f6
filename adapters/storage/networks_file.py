"""Pretrained weights: a policy and the flat parameter vector of its critics."""

from pathlib import Path

from adapters.storage import tensor_file
from domain.arrays import Floats32
from domain.learning.policy import NetworkPolicy

_KIND = "pair of networks"


def save_networks(path: Path, policy: NetworkPolicy, critics: Floats32) -> None:
    tensor_file.save_state(path, _KIND, {"policy": policy.get_state(), "critics": critics})


def load_networks(path: Path) -> tuple[NetworkPolicy, Floats32]:
    content = tensor_file.load_state(path, _KIND)
    return NetworkPolicy.from_state(content["policy"]), content["critics"]
