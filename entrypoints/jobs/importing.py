"""Python API for loading demonstrations."""

from collections.abc import Sequence
from pathlib import Path

from application.settings.schema import Settings
from domain.ports import RawEpisode
from entrypoints.wiring.datasets import create_importer


def load_demonstration_file(settings: Settings) -> Sequence[RawEpisode]:
    """Load `training.demos`: trajectories if `settings.env` is set, otherwise recordings of the game."""
    return create_importer(settings).load_demonstrations(Path(settings.training.demos))
