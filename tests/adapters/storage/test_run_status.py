import json
import shutil
from pathlib import Path

import pytest

from adapters.storage.evaluation_log import open_evaluation_log
from adapters.storage.notes_file import read_notes
from adapters.storage.run_status import RunStatusReader
from domain.evaluation_log import CAUGHT, MISSED, EvaluationLogEntry


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1") / "run", tmp_path / "run")


def add_evaluation(run, planned_count, *verdicts):
    with open_evaluation_log(RunStatusReader(run).find_next_evaluation_directory("real")) as log:
        log.save_plan({"episodes": planned_count})
        for attempt, verdict in enumerate(verdicts, 1):
            log.add_entry(EvaluationLogEntry(attempt, verdict))


def test_each_robot_evaluation_is_new_and_a_report_shows_the_latest_complete_one(run):
    add_evaluation(run, 1, MISSED)
    add_evaluation(run, 2, CAUGHT, CAUGHT)
    add_evaluation(run, 5, MISSED)
    listings = [listing for listing in RunStatusReader(run).list_evaluations() if listing.origin == "real"]
    assert [(item.directory.name, item.success_count, item.episode_count, item.planned_count) for item in listings] == [
        ("evaluation-real", 0, 1, 1),
        ("evaluation-real-2", 2, 2, 2),
        ("evaluation-real-3", 0, 1, 5),
    ]
    assert listings[0].time <= listings[1].time <= listings[2].time
    assert [entry.event for entry in RunStatusReader(run).read_history().evaluations["real"]] == [CAUGHT, CAUGHT]


@pytest.mark.parametrize(
    ("events", "is_finished"), [(["training", "trained", "other"], True), (["trained", "training"], False), ([], False)]
)
def test_run_is_finished_if_its_last_training_is(run, events, is_finished):
    (run / "log.jsonl").write_text("".join(json.dumps({"event": event}) + "\n" for event in events) + "[1]\n{")
    assert (RunStatusReader(run).read_training_result() is not None) == is_finished


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_notes_are_read_in_the_encodings_of_common_editors(tmp_path, encoding):
    (tmp_path / "notes.txt").write_bytes("Café “5 €”\r\nnext".encode(encoding))
    assert read_notes(tmp_path) == "Café “5 €”\nnext"
