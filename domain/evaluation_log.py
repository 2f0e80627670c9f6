"""The entries of a robot evaluation's log."""

from collections.abc import Sequence

import attrs

BEGUN, CAUGHT, MISSED, EXCLUDED = "begun", "caught", "missed", "excluded"
EVENTS = (BEGUN, CAUGHT, MISSED, EXCLUDED)


@attrs.frozen
class EvaluationLogEntry:
    """An attempt's last entry is authoritative, so a correction is appended and the first verdict is retained."""

    attempt: int  # from 1
    event: str = attrs.field(validator=attrs.validators.in_(EVENTS))
    steps: int = 0
    total_reward: float = 0.0
    seconds: float = 0.0  # including the preparation
    note: str = ""  # the judge, or the reason for exclusion
    miss_cause: str | None = None  # None unless the attempt was missed and diagnosed

    @property
    def scored(self) -> bool:
        return self.event in (CAUGHT, MISSED)


def get_final_entries(entries: Sequence[EvaluationLogEntry]) -> list[EvaluationLogEntry]:
    """Return the last entry of each attempt."""
    return list({entry.attempt: entry for entry in entries}.values())


def list_corrected_attempts(entries: Sequence[EvaluationLogEntry]) -> list[int]:
    """Return the numbers of the attempts whose final verdict differs from their first."""
    first = {entry.attempt: entry.event for entry in reversed(entries) if entry.scored}
    return [
        entry.attempt for entry in get_final_entries(entries) if entry.scored and entry.event != first[entry.attempt]
    ]
