"""Results file of the comparison, and its Markdown table."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adapters.storage import json_lines

NAOCUP = "naocup"
_TRIAL_KEYS = ("course", "demonstrated", "contestant", "seed")  # stored names of the fields of `Trial`
_COLUMN_FORMATS = {"steps": ",d", "cpu_seconds": ".1f", "wall_seconds": ".1f"}


class Trial(NamedTuple):
    task: str
    demonstrated: bool
    algorithm: str
    seed: int


class Results:
    """One JSON line per finished trial."""

    def __init__(self, path: Path) -> None:
        self._path = path
        rows = map(json.loads, json_lines.read_lines(path))
        self.outcomes = {Trial(*(row.pop(key) for key in _TRIAL_KEYS)): row for row in rows}

    def add_outcome(self, trial: Trial, outcome: dict[str, Any]) -> None:
        json_lines.append_record(self._path, dict(zip(_TRIAL_KEYS, trial, strict=True)) | outcome)
        self.outcomes[trial] = outcome

    def compute_naocup_seconds(self, trial: Trial) -> float:
        """Return naocup's median CPU time on the task and demonstrations of `trial`."""
        outcomes = self._list_outcomes(trial.task, trial.demonstrated, NAOCUP)
        return statistics.median(outcome["cpu_seconds"] for outcome in outcomes)

    def format_table(self) -> Iterator[str]:
        yield "| Task | Demonstrations | Algorithm | Steps | CPU time, s | Wall time, s |"
        yield "|---|---|---|---|---|---|"
        for task, demonstrated, algorithm in sorted({trial[:3] for trial in self.outcomes}):
            outcomes = self._list_outcomes(task, demonstrated, algorithm)
            cells = (
                " / ".join(f"{'' if outcome['reached'] else '> '}{outcome[key]:{spec}}" for outcome in outcomes)
                for key, spec in _COLUMN_FORMATS.items()
            )
            yield f"| {task} | {'yes' if demonstrated else 'no'} | {algorithm} | {' | '.join(cells)} |"
        yield "\nOne value per seed. `>`: stopped at the time limit, below the target score."

    def _list_outcomes(self, task: str, demonstrated: bool, algorithm: str) -> list[dict[str, Any]]:
        return [self.outcomes[trial] for trial in sorted(self.outcomes) if trial[:3] == (task, demonstrated, algorithm)]
