"""The simulated worlds in which a run plans and practises."""

import numpy as np

from application.calibration.practice import practice_world
from application.settings.schema import Settings
from application.training.practice import Practice, PracticeAgent
from application.training.state import TrainingState
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import FINE_TICK, TICK
from domain.game.batch import GameBatch

_WORLD_STREAM = 4
_SAMPLED_WORLD_COUNT = 96


def list_practice_worlds(settings: Settings) -> list[SimSettings]:
    """Return `[sim]` if that is the backend's own description, or else samples from the uncertainty of `[model]`."""
    if settings.practises and not settings.rehearsal.enabled:
        return [settings.sim]
    rng = np.random.default_rng([settings.seed, 0, _WORLD_STREAM])
    return [practice_world(settings.rig, settings.model, rng) for _ in range(_SAMPLED_WORLD_COUNT)]


def create_practice(settings: Settings, state: TrainingState) -> Practice | None:
    """Return None if the training episodes are played one at a time."""
    if not (settings.practises and isinstance(state.agent, PracticeAgent)):
        return None
    # A policy for one exact world exploits the integration error. A rehearsal's fit assumes `TICK`, and compensates it.
    tick = TICK if settings.rehearsal.enabled else FINE_TICK
    games = GameBatch([settings.rules], list_practice_worlds(settings), settings.training.practice_worlds, tick)
    return Practice(games, settings.seed, state.agent, state.progress, state.batch_records)
