from pathlib import Path

import attrs
import numpy as np
import pytest

from adapters.report.contents import Contents
from adapters.report.page import render_page
from application.evaluation_plan import compute_settings_digest
from application.reporting.report import Reporter
from application.reporting.thresholds import ThresholdOptions
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import InputError
from domain.evaluation_log import MISSED, EvaluationLogEntry
from domain.gym_trajectory import GymTrajectory, TaskSpace
from entrypoints.jobs.session import Session
from tests.support.reporting import (
    IN_CUP,
    InMemoryArchive,
    create_history,
    create_policy,
    create_recording,
    create_rows,
)

SPACE = TaskSpace(2, -np.ones(1, np.float32), np.ones(1, np.float32))


@attrs.define
class InMemoryRuns:
    """Implements `ReportRunReader` and `ReportWriter`. A value of None in `archives` is an entry that is not a run."""

    archives: dict
    findings: list = attrs.field(factory=list)
    footnote: str = ""

    def has_path(self, path):
        return str(path) in self.archives

    def is_run(self, path):
        return self.archives.get(str(path)) is not None

    def open_archive(self, path):
        if not self.is_run(path):
            raise InputError(f"{path} is not a run.")
        return self.archives[str(path)]

    def load_policy(self, path):
        return create_policy(2, 4, 1)

    def check_path(self, path):
        """Accept every path."""

    def write_report(self, findings, path, footnote, **_):
        self.findings, self.footnote = findings, footnote
        return []


def create_reporter(runs):
    return Reporter(runs, runs, lambda rig: None, lambda env_id: SPACE)


def write_report(runs, *paths):
    return create_reporter(runs).write_report(
        list(map(Path, paths)), Path("r.html"), None, Session().progress, Stop(), ThresholdOptions()
    )


def create_task_archive(env_id="Task-v0"):
    observations = np.random.default_rng(0).standard_normal((31, 2), np.float32)
    trajectory = GymTrajectory(observations, np.zeros((30, 1), np.float32), np.ones(30, np.float32), False, True)
    return InMemoryArchive(create_history({"env": env_id}, create_rows("test", 0, "0")), trajectory)


def test_report_skips_duplicates_and_non_runs_and_details_first_three():
    run_paths = [f"{parent}/run" for parent in "abcd"]
    runs = InMemoryRuns(dict.fromkeys(run_paths, create_task_archive()) | {"studies": None})
    assert write_report(runs, "studies", *run_paths, "a/run").runs == 4
    assert [findings.run.name for findings in runs.findings] == run_paths
    assert [len(findings.details) for findings in runs.findings] == [1, 1, 1, 0]
    assert list(runs.findings[0].details[0].explanation.attribution.effects) == ["Early", "Middle", "Late"]
    assert "first 3 runs" in runs.footnote


def test_report_rejects_missing_run_before_writing():
    runs = InMemoryRuns({"run": create_task_archive()})
    with pytest.raises(InputError, match="typo is not a run"):
        write_report(runs, "run", "typo")
    assert runs.findings == []


def test_report_omits_explanations_that_need_an_untrusted_module():
    write_report(runs := InMemoryRuns({"run": create_task_archive("untrusted_module:Task-v0")}), "run")
    assert [detail.explanation for detail in runs.findings[0].details] == [None]


def test_training_report_has_no_explanations():
    runs = InMemoryRuns({"run": create_task_archive()})
    paths = create_reporter(runs).write_training_report(Path("run"))
    assert paths == (Path("run/learning_curve.png"), Path("run/report.html"))
    assert [detail.explanation for detail in runs.findings[0].details] == [None]


@pytest.mark.parametrize(
    ("evaluation_table", "expected_label", "expected_mismatches"),
    [
        ({"backend": "nao"}, "attempt 1", []),
        ({"rig": {"string_length": 0.2}}, "test episode 1", ["real"]),
        ({"model": {"string_length": 0.2}}, "test episode 1", ["real"]),
    ],
)
def test_evaluation_on_another_rig_is_scored_but_not_sampled(evaluation_table, expected_label, expected_mismatches):
    evaluations = {"real": [EvaluationLogEntry(1, MISSED)]}
    history = create_history({}, create_rows("test", 0, "0"), origin="real", evaluations=evaluations)
    archive = InMemoryArchive(history, create_recording(IN_CUP), compute_settings_digest(resolve(evaluation_table)))
    create_reporter(runs := InMemoryRuns({"run": archive})).write_training_report(Path("run"))
    (findings,) = runs.findings
    assert findings.scores[0].label == "Evaluation"
    assert [episode.label for detail in findings.details for episode in detail.sample.examples] == [expected_label]
    assert findings.mismatched_evaluations == expected_mismatches
    if expected_mismatches:
        contents = Contents([attrs.evolve(findings, wear=None)])
        contents.overview = []  # the figures are slow to render
        assert b"The real evaluation of run has no close-up" in render_page(contents, "")
