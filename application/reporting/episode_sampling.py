"""Selects the stored episodes that a report animates and explains."""

from collections.abc import Iterator, Sequence

import attrs

from application.evaluation_plan import compute_settings_digest
from application.reporting.history import Archive, RunHistory
from domain.evaluation_log import CAUGHT, MISSED
from domain.explanation.misses import BALL_LOST, classify_miss
from domain.explanation.swings import extract_last_throw
from domain.game.recording import ORIGINS, Recording
from domain.game.rules import Rules
from domain.ports import RawEpisode

_MAX_EPISODES = 30  # per outcome
_LABELS = {"test": "test episode", "train": "training episode", "cut": "episode"}  # by `EpisodeRow.kind`


@attrs.frozen(eq=False)
class StoredEpisode:
    label: str  # such as "test episode 12"
    raw: RawEpisode
    success: bool


@attrs.frozen(eq=False)
class EpisodeSample:
    """The newest episodes of one origin, newest first."""

    origin: str
    successes: Sequence[StoredEpisode]
    failures: Sequence[StoredEpisode]

    @property
    def examples(self) -> list[StoredEpisode]:
        """The newest success and the newest failure, where they exist."""
        return [*self.successes[:1], *self.failures[:1]]


def find_mismatched_evaluations(run: RunHistory, archive: Archive) -> list[str]:
    """Return the origins whose robot evaluation used other rules than `run`, which would misinterpret its episodes."""
    digest = compute_settings_digest(run.settings)
    return [origin for origin in _list_evaluated_origins(run) if archive.read_evaluation_digest(origin) != digest]


def sample_episodes(run: RunHistory, archive: Archive, max_count: int = _MAX_EPISODES) -> Iterator[EpisodeSample]:
    """Yield per origin up to `max_count` episodes of each outcome: from its evaluation, else from the run's own."""
    if not run.settings.rules.observed:  # no ball measurements were recorded
        return
    evaluated_origins = set(_list_evaluated_origins(run)) - set(find_mismatched_evaluations(run, archive))
    for origin in ORIGINS:
        if origin not in {*evaluated_origins, run.origin}:
            continue
        read_episodes = _read_evaluation_episodes if origin in evaluated_origins else _read_run_episodes
        successes, failures = (read_episodes(run, archive, origin, max_count, success) for success in (True, False))
        if successes or failures:
            yield EpisodeSample(origin, successes, failures)


def _list_evaluated_origins(run: RunHistory) -> list[str]:
    return [origin for origin, entries in run.evaluations.items() if any(entry.scored for entry in entries)]


def _read_evaluation_episodes(
    run: RunHistory, archive: Archive, origin: str, max_count: int, success: bool
) -> list[StoredEpisode]:
    verdict = CAUGHT if success else MISSED
    attempts = [entry.attempt for entry in reversed(run.evaluations[origin]) if entry.event == verdict]
    return [
        StoredEpisode(f"attempt {attempt}", _extract_last_throw(raw), success)
        for attempt, raw in archive.read_evaluation_episodes(origin, attempts[:max_count]).items()
    ]


def _read_run_episodes(
    run: RunHistory, archive: Archive, origin: str, max_count: int, success: bool
) -> list[StoredEpisode]:
    """Read test episodes, or training episodes, which have exploration noise, if no test has this outcome."""
    rows = [row for row in reversed(run.episodes) if row.success == success]
    selected_kind = "test" if any(row.kind == "test" for row in rows) else "train"
    kinds = {row.episode: row.kind for row in rows if row.kind in (selected_kind, "cut")}
    episodes = []
    for number, raw in archive.read_episodes(list(kinds)[:max_count]).items():
        if isinstance(raw, Recording) and raw.origin != origin:  # version 0.1.0 let `resume` change the origin
            continue
        if not raw.cut or _is_ball_lost(raw, run.settings.rules):  # other safety cuts do not reflect the policy
            episodes.append(StoredEpisode(f"{_LABELS[kinds[number]]} {number}", _extract_last_throw(raw), success))
    return episodes


def _extract_last_throw(raw: RawEpisode) -> RawEpisode:
    return extract_last_throw(raw) if isinstance(raw, Recording) else raw


def _is_ball_lost(raw: RawEpisode, rules: Rules) -> bool:
    return isinstance(raw, Recording) and not raw.success and classify_miss(raw, rules) == BALL_LOST
