"""Derives learning episodes from recorded demonstrations of the game."""

from collections.abc import Sequence

import structlog

from domain.episode import Episode
from domain.game.derivation import derive_episode
from domain.game.recording import Recording
from domain.game.rules import Rules

_log = structlog.get_logger()


def derive_demonstrations(recordings: Sequence[Recording], rules: Rules) -> list[Episode]:
    derivations = [derive_episode(recording, rules) for recording in recordings]
    episodes = [derivation.episode for derivation in derivations]
    if episodes:
        _log.info(
            "demonstrations",
            episodes=len(episodes),
            steps=sum(map(len, episodes)),
            steps_clipped_to_the_limits=sum(derivation.clipped_steps for derivation in derivations),
        )
    return episodes
