from pathlib import Path

import attrs
import pytest

from application.settings.schema import Settings
from application.workspace import MAX_LISTED_RUNS, index_workspace, parse_file_name, read_run_details
from domain.errors import InputError
from tests.support.reporting import create_history, create_rows

SETTINGS = Settings()
TABLES = {"rig.toml": {"rig": {}}, "grid.toml": {"study": {}}}


@attrs.frozen
class InMemoryRun:
    path: Path
    history: object = None

    def read_identity(self):
        if self.path.name == "corrupt":
            raise InputError("unreadable")
        return SETTINGS, "virtual", "0.1.0"

    def read_history(self):
        return self.history

    def read_training_result(self):
        return None

    def list_evaluations(self):
        return []

    def has_policy(self):
        return self.path.name == "trained"


def test_index_skips_unreadable_runs_and_groups_files_by_suffix():
    files = list(map(Path, ["b.CSV", "a.pkl", "rig.toml", "grid.toml", "notes.txt"]))
    index = index_workspace(
        map(Path, ["trained", "corrupt", "new"]), files, InMemoryRun, lambda path: TABLES[path.name]
    )
    assert [(run.path.name, run.origin, run.has_policy) for run in index.runs] == [
        ("trained", "virtual", True),
        ("new", "virtual", False),
    ]
    assert (index.episode_files, index.settings_files) == (["a.pkl", "b.CSV"], ["rig.toml"])
    assert index.study_files == [Path("grid.toml")]


def test_index_is_limited_to_first_readable_runs():
    paths = [Path(str(index)) for index in range(MAX_LISTED_RUNS + 1)]
    assert [run.path for run in index_workspace([Path("corrupt"), *paths], [], InMemoryRun, dict).runs] == paths[:-1]


@pytest.mark.parametrize(("defines_success", "expected_mean"), [(True, 1.0), (False, -3.0)])
def test_progress_uses_returns_if_task_defines_no_success(defines_success, expected_mean):
    outcome = "1" if defines_success else "0"
    rows = [attrs.evolve(row, total_reward=-3.0) for kind in ("train", "test") for row in create_rows(kind, 5, outcome)]
    details = read_run_details(Path("run"), InMemoryRun(Path("run"), create_history({"env": "Pendulum-v1"}, rows)))
    assert (details.is_success_rate, details.rehearsal) == (defines_success, None)
    assert details.training.estimates[0, 0] == details.tests.estimates[0, 0] == expected_mean


@pytest.mark.parametrize("name", ["", "  ", "..", "../up", "a/b", ".hidden", "new\nline", "é" * 61])
def test_file_name_must_be_single_visible_path_component(name):
    with pytest.raises(InputError, match="Choose another"):
        parse_file_name(name)
