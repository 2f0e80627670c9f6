from pathlib import Path

import attrs
import pytest

from application.reporting.history import RunHistory
from application.run_listing import RunFilter, RunScore, collect_setting_values, compare_settings, list_runs
from application.settings.layers import resolve
from domain.errors import InputError
from domain.evaluation_log import CAUGHT, MISSED, EvaluationLogEntry


@attrs.frozen
class InMemoryRun:
    """Implements `RunSummaryReader`. Without `table`, it is unreadable."""

    table: dict | None
    origin: str = "simulated"
    status: str = "finished"
    test: RunScore | None = None
    verdicts: tuple = ()

    def read_results(self):
        if self.table is None:
            raise InputError("unreadable")
        entries = [EvaluationLogEntry(number, event, 5) for number, event in enumerate(self.verdicts, 1)]
        return RunHistory("", "", resolve(self.table), self.origin, (), (), (), (), {self.origin: entries}, ())

    def read_status(self):
        return self.status

    def read_logged_test(self, *, is_best):
        return self.test


RUNS = {
    "task": InMemoryRun({"env": "Pendulum-v1"}, status="running", test=RunScore(5, 0.0, -150.0)),
    "robot": InMemoryRun(
        {"rig_name": "hard", "seed": 2}, "real", test=RunScore(9, 1.0, 9.0), verdicts=(CAUGHT, MISSED)
    ),
    "broken": InMemoryRun(None),
    "easy": InMemoryRun({"rig_name": "easy", "sim": {"string_length": 0.21}}, test=RunScore(10, 0.9, 8.0)),
}


def select_runs(order="newest", **criteria):
    runs = list_runs(map(Path, RUNS), lambda path: RUNS[path.name], RunFilter(**criteria), order)
    return {run.path.name: run for run in runs}


def test_score_prefers_robot_evaluation_and_names_its_origin():
    runs = select_runs()
    assert runs["robot"].score == RunScore(2, 0.5, 0.0, "real", "Evaluation")
    assert runs["easy"].score == RunScore(10, 0.9, 8.0, "simulated", "Best test")
    assert (runs["task"].score.success_rate, runs["task"].rig_name) == (None, None)
    assert (runs["broken"].status, runs["broken"].error) == ("damaged", "unreadable")
    assert [name for name, run in runs.items() if run.is_rig_modified] == ["easy"]


@pytest.mark.parametrize(
    ("criteria", "expected_names"),
    [
        ({"origins": ["real"]}, ["robot"]),
        ({"rig_names": ["easy", "hard"], "origins": ["simulated"]}, ["easy"]),
        ({"statuses": ["running", "damaged"]}, ["task", "broken"]),
        ({"min_success_rate": 0.0}, ["robot", "easy"]),
        ({"min_return": 1.0}, ["easy"]),
        ({"setting_values": collect_setting_values([{"seed": 2}, {"seed": 3}])}, ["robot"]),
        ({"order": "score"}, ["easy", "robot", "task", "broken"]),
        ({"order": "name"}, ["broken", "easy", "robot", "task"]),
    ],
)
def test_runs_are_filtered_and_ordered(criteria, expected_names):
    assert list(select_runs(**criteria)) == expected_names


def test_comparison_gives_both_values():
    assert compare_settings(resolve({"seed": 1}), resolve({"seed": 2})) == {"seed": (1, 2)}
