"""Stored names of the CSV columns and JSON keys. Renaming an attribute changes only the right-hand side here."""

from collections.abc import Mapping
from typing import Any

import attrs
import cattrs

from application.reporting.history import StoredEvaluation
from domain.evaluation_log import EvaluationLogEntry
from domain.reports import EpisodeRow, UpdateRow

_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook(bool, lambda cell, _: bool(int(cell)))  # bool("0") would be true


@attrs.frozen
class RecordFormat[Record]:
    """Maps an attrs class to a flat stored record."""

    record_class: type[Record]
    attributes: Mapping[str, str]  # stored name -> attribute name, in the stored order

    def serialize(self, record: Record) -> dict[str, Any]:
        return {key: getattr(record, attribute) for key, attribute in self.attributes.items()}

    def deserialize(self, stored: Mapping[str, Any]) -> Record:
        """Ignore unknown keys. Raise KeyError, TypeError or ValueError for a missing or invalid value."""
        values = {attribute: stored[key] for key, attribute in self.attributes.items() if key in stored}
        return _converter.structure(values, self.record_class)


# episodes.csv and practice.csv
EPISODE_ROW = RecordFormat(
    EpisodeRow,
    {
        "episode": "episode",
        "kind": "kind",
        "steps": "steps",
        "total_reward": "total_reward",
        "success": "success",
        "total_steps": "total_steps",
        "updates": "updates",
        "seconds": "seconds",
    },
)

# updates.csv
UPDATE_ROW = RecordFormat(
    UpdateRow,
    {
        "updates": "updates",
        "critic_loss": "critic_loss",
        "actor_loss": "actor_loss",
        "demonstrations_per_batch": "demonstrations_per_batch",
    },
)

# ledger.jsonl, after its first line
EVALUATION_LOG_ENTRY = RecordFormat(
    EvaluationLogEntry,
    {
        "attempt": "attempt",
        "event": "event",
        "steps": "steps",
        "total_reward": "total_reward",
        "seconds": "seconds",
        "note": "note",
        "miss_cause": "miss_cause",
    },
)

# evaluations.jsonl
STORED_EVALUATION = RecordFormat(
    StoredEvaluation,
    {
        "policy": "policy",
        "changes": "changes",
        "seed": "seed",
        "episodes": "episodes",
        "success_rate": "success_rate",
        "mean_return": "mean_return",
        "median_steps": "median_steps",
        "first_attempt_rate": "first_attempt_rate",
    },
)
