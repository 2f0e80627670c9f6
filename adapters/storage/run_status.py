"""Reads whether a run has finished, and lists all its evaluations."""

import json
import statistics
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from adapters.storage import json_lines
from adapters.storage.evaluation_log import list_evaluation_directories, read_evaluation_log, read_start_time
from adapters.storage.run_archive import RunArchive
from application.workspace import EvaluationListing
from domain.evaluation_log import CAUGHT, get_final_entries
from domain.game.recording import ORIGINS


class RunStatusReader(RunArchive):
    """Implements `WorkspaceRun`."""

    def read_training_result(self) -> dict[str, Any] | None:
        for line in reversed(json_lines.read_lines(self.path / "log.jsonl")):
            with suppress(KeyError, TypeError, ValueError):
                event: dict[str, Any] = json.loads(line)
                if event["event"] in ("training", "trained"):
                    return event if event["event"] == "trained" else None
        return None

    def list_evaluations(self) -> list[EvaluationListing]:
        return [*self._iterate_simulated_evaluations(), *self._iterate_robot_evaluations()]

    def find_next_evaluation_directory(self, origin: str) -> Path:
        name = f"evaluation-{origin}"
        if not (directories := list_evaluation_directories(self.path, origin)):
            return self.path / name
        return self.path / f"{name}-{int(directories[-1].name[len(name) + 1 :] or 1) + 1}"

    def _iterate_simulated_evaluations(self) -> Iterator[EvaluationListing]:
        fingerprint = self.compute_policy_fingerprint()
        for stored, time in self.read_dated_evaluations():
            count, is_outdated = stored.episodes, stored.policy != fingerprint
            success_count = None if stored.success_rate is None else round(stored.success_rate * count)
            changes = stored.changes | ({"seed": str(stored.seed)} if stored.seed else {})
            yield EvaluationListing(
                time, "simulated", count, count, success_count, stored.mean_return, is_outdated, changes
            )

    def _iterate_robot_evaluations(self) -> Iterator[EvaluationListing]:
        policy_time = (self.path / "policy.pt").stat().st_mtime if self.has_policy() else 0.0
        for origin in ORIGINS:
            for directory in list_evaluation_directories(self.path, origin):
                plan, entries = read_evaluation_log(directory)
                scored = [entry for entry in get_final_entries(entries) if entry.scored]
                time = read_start_time(directory)
                yield EvaluationListing(
                    time,
                    origin,
                    len(scored),
                    plan.get("episodes", 0),
                    sum(entry.event == CAUGHT for entry in scored),
                    statistics.fmean([entry.total_reward for entry in scored] or [0.0]),
                    time.timestamp() < policy_time,
                    directory=directory,
                )
