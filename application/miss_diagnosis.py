"""Diagnoses misses from their recordings, and words the result for the operator."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping

from domain.explanation.misses import ADVICE, CAUSES, classify_miss
from domain.explanation.swings import extract_failed_swings, extract_last_throw
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import RawEpisode


def diagnose_miss(episode: RawEpisode, rules: Rules) -> str | None:
    """Return a key of `CAUSES` for a missed `episode`, or None if it has no ball measurements by design."""
    if not (isinstance(episode, Recording) and rules.observed):
        return None
    return classify_miss(extract_last_throw(episode), rules)


def format_miss_causes(counts: Mapping[str, int]) -> list[str]:
    """Return a heading and one line of advice for each cause in `counts`, or no line if it is empty."""
    total = sum(counts.values())
    lines = [f"  {count} {cause}. {CAUSES[cause]} {ADVICE[cause]}" for cause, count in counts.items()]
    return [f"Causes of {total} {'miss' if total == 1 else 'misses'}:", *lines] if lines else []


def explain_failed_swings(recordings: Iterable[Recording], rules: Rules) -> str:
    """Return the most frequent cause of a failed swing and the next step as sentences, or "" if none is known.

    A retry starts from a swinging ball and may fail otherwise, so the first swings' cause is added if it differs.
    """
    swings_by_episode = (extract_failed_swings(recording, rules) for recording in recordings if rules.observed)
    causes_by_episode = [[classify_miss(swing, rules) for swing in swings] for swings in swings_by_episode if swings]
    if not causes_by_episode:
        return ""
    counts = Counter(itertools.chain.from_iterable(causes_by_episode))
    first_counts = Counter(causes[0] for causes in causes_by_episode)
    ((cause, count),), ((first_cause, first_count),) = counts.most_common(1), first_counts.most_common(1)
    extent = "the one failed swing" if counts.total() == 1 else f"{count} of {counts.total()} failed swings"
    text = f"Likeliest cause: {cause}, in {extent}. {CAUSES[cause]} {ADVICE[cause]}"
    if first_counts[cause] == first_count:
        return text
    first_extent = f"{first_count} of {first_counts.total()}"
    return f"{text} Among first swings it is {first_cause}, in {first_extent}. {ADVICE[first_cause]}"
