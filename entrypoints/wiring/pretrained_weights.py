"""The pretrained networks that initialize a rehearsal. scripts/pretrain_policy.py writes their file."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from domain.arrays import Floats32
    from domain.learning.policy import NetworkPolicy

PRETRAINED_WEIGHTS_PATH = Path(__file__).parents[1] / "data" / "pretrained_networks.pt"


def load_networks(path: Path = PRETRAINED_WEIGHTS_PATH) -> tuple[NetworkPolicy, Floats32]:
    """Return the policy and the critics' flat weights."""
    from adapters.storage.networks_file import load_networks

    return load_networks(path)
