"""Ensures that all episodes of a file have one origin and one rig."""

from collections.abc import Sequence

import attrs
import structlog

from application.calibration.drift import NEWEST, drifted
from application.calibration.fit import calibrate
from application.settings.schema import Settings
from domain.errors import InputError
from domain.game.provenance import create_rig_notes, find_rig_mismatch, get_rig_notes
from domain.game.recording import Recording
from domain.game.rig import Rig
from domain.ports import RawEpisode

_STRING_LENGTH_TOLERANCE = 3.0  # standard deviations of the fit

_log = structlog.get_logger()


@attrs.frozen
class EpisodeSource:
    """The backend that new episodes come from."""

    settings: Settings
    origin: str

    def annotate_episode(self, episode: RawEpisode) -> RawEpisode:
        if not isinstance(episode, Recording):
            return episode
        return attrs.evolve(episode, notes={**episode.notes, **create_rig_notes(self._rig)})

    def find_mismatch(self, episodes: Sequence[RawEpisode]) -> str | None:
        """Describe how `episodes` differ from those of this source, or return None."""
        recordings = [episode for episode in episodes if isinstance(episode, Recording)]
        if self.settings.env:
            return "episodes of the game, not of a Gymnasium task" if recordings else None
        if len(recordings) < len(episodes):
            return "episodes of a Gymnasium task, not of the game"
        for recording in recordings:
            if recording.origin != self.origin:
                return f"{recording.origin} episodes, and the new ones would be {self.origin}"
            if mismatch := find_rig_mismatch(recording, self._rig):
                return f"episodes of another rig ({mismatch})"
        # Once an annotated episode follows them, the unannotated ones have passed this check.
        if recordings and not any(map(get_rig_notes, recordings)):
            if not self._matches_ball_positions(recordings[-NEWEST:]):
                return "episodes of another rig, or too few ball positions to identify their rig"
            _log.warning("The stored episodes do not state their rig. Their string length and poses match this one.")
        return None

    def _matches_ball_positions(self, recordings: Sequence[Recording]) -> bool:
        rules = self.settings.rules
        rules = attrs.evolve(rules, rig=self._rig) if self._is_simulator else rules
        try:
            fitted = calibrate(recordings, rules.rig, rules.model, rules.game).model
        except InputError:  # too few ball positions fit this rig
            return False
        tolerance = _STRING_LENGTH_TOLERANCE * fitted.uncertainty.string_length
        return abs(fitted.string_length - rules.rig.string_length) <= tolerance and not drifted(recordings, rules)

    @property
    def _is_simulator(self) -> bool:
        """False for a plugin backend, which `[sim]` does not describe even if its origin is "simulated"."""
        return self.origin == "simulated" and not self.settings.is_physical

    @property
    def _rig(self) -> Rig:
        return self.settings.sim if self._is_simulator else self.settings.rig
