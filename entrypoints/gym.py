"""Registers the project's tasks, for `gymnasium.make("entrypoints.gym:NaoBallInCup-v0")`."""

import gymnasium

from entrypoints.wiring.own_tasks import SPARSE_LANDER

GAME = "NaoBallInCup-v0"
__all__ = ["GAME", "SPARSE_LANDER"]

gymnasium.register(
    GAME,
    "entrypoints.wiring.own_tasks:BallInCupTask",
    vector_entry_point="entrypoints.wiring.own_tasks:BallInCupVectorTask",
)
