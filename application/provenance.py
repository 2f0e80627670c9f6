"""Checks the origin and the rig of the episodes that a new run learns from."""

from collections import Counter
from collections.abc import Sequence

import attrs
import structlog

from application.backend import Backend
from application.episode_source import EpisodeSource
from application.settings.schema import Settings
from application.training.agent import EarlierRun
from domain.errors import InputError
from domain.game.provenance import get_rig_notes
from domain.game.recording import Recording
from domain.game.rig import Rig
from domain.ports import RawEpisode

_log = structlog.get_logger()


def check_single_source(path: str, episodes: Sequence[RawEpisode]) -> None:
    """Raise `InputError` if the demonstrations from `path` have several origins, or state several rigs."""
    recordings = [episode for episode in episodes if isinstance(episode, Recording)]
    remedy = "Use one file for each, or select the leading ones with demos.first."
    if len(origin_counts := Counter(recording.origin for recording in recordings)) > 1:
        counts = " and ".join(f"{count} {origin}" for origin, count in origin_counts.items())
        raise InputError(f"{path} mixes origins: {counts} episodes. {remedy}")
    rigs = [(number, notes) for number, notes in enumerate(map(get_rig_notes, recordings), 1) if notes]
    if other_number := next((number for number, notes in rigs if notes != rigs[0][1]), None):
        raise InputError(f"{path} mixes rigs: episode {other_number} is of another rig than {rigs[0][0]}. {remedy}")


def report_other_sources(
    settings: Settings, backend: Backend, demonstrations: Sequence[RawEpisode], earlier_run: EarlierRun | None
) -> None:
    """Log a warning for each input that comes from another origin or rig than the run's own episodes will."""
    training, origin = settings.training, backend.get_origin()
    if training.demos and not (training.learn_from_demos or settings.search.enabled or settings.rehearsal.enabled):
        _log.warning(f"This run does not learn from {training.demos}, because training.learn_from_demos is false.")
    elif training.demos:
        if mismatch := EpisodeSource(settings, origin).find_mismatch(demonstrations):
            _log.warning(f"This run learns from {training.demos}, which holds {mismatch}.")
    elif demonstrations and backend.is_physical:
        _log.warning(f"This {origin} run learns from {len(demonstrations)} simulated demonstrations. See --demos.")
    if earlier_run and earlier_run.recordings and not (settings.env or earlier_run.settings.env):
        origins = {recording.origin for recording in earlier_run.recordings}
        is_other_rig = _get_rig(earlier_run.settings) != _get_rig(settings)
        if origins != {origin} or is_other_rig:
            _log.warning(
                f"This {origin} run also learns from {len(earlier_run.recordings)} {' and '.join(sorted(origins))} "
                f"episodes{' of another rig' * is_other_rig}, from {training.start_from}."
            )


def _get_rig(settings: Settings) -> dict[str, object]:
    """Return the true geometry of a simulated run, and the measured geometry of a physical one."""
    rig = settings.rig if settings.is_physical else settings.sim
    return {name: getattr(rig, name) for name in attrs.fields_dict(Rig)}
