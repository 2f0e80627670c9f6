import pytest

from adapters.storage import digests
from adapters.storage.study_runs import StudyDirectory
from application.evaluation import Evaluation
from application.settings.layers import resolve


def test_run_path_depends_on_demonstration_contents_only(tmp_path):
    def get_run_path(name, content):
        (tmp_path / name).write_text(content)
        return StudyDirectory(tmp_path, str).get_run_path(resolve({"training": {"demos": str(tmp_path / name)}}))

    assert get_run_path("a.csv", "one") == get_run_path("b.csv", "one") != get_run_path("a.csv", "other")


def test_run_path_depends_on_source_code(tmp_path):
    (source_file := tmp_path / "domain/game/reward.py").parent.mkdir(parents=True)
    store = StudyDirectory(tmp_path, lambda _env: digests.compute_source_digest.__wrapped__((), tmp_path))  # no cache
    paths = []
    for source in ("COST = 1", "COST = 1", "COST = 10"):
        source_file.write_text(source)
        paths.append(store.get_run_path(resolve()))
    assert paths[0] == paths[1] != paths[2]


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"episodes": "many"}'])
def test_corrupt_evaluation_counts_as_missing(tmp_path, content):
    store, evaluation = StudyDirectory(tmp_path, str), Evaluation(2, 1.5, 0.5, (0.1, 0.9), 3.0, 0)
    store.save_evaluation(tmp_path, 2, evaluation)
    assert store.load_evaluation(tmp_path, 2) == evaluation
    (tmp_path / "evaluation-2.json").write_text(content)
    assert store.load_evaluation(tmp_path, 2) is None


def test_minari_id_is_hashed_by_dataset_contents(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    (data_directory := tmp_path / "datasets/mine-v0/data").mkdir(parents=True)
    (data_directory / "main_data.hdf5").write_text("first")
    first_digest = digests.compute_data_digest("mine-v0")
    (data_directory / "main_data.hdf5").write_text("second")
    assert digests.compute_data_digest("mine-v0") != first_digest
