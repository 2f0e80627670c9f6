import hashlib
import platform
import shutil
from importlib.metadata import version
from pathlib import Path

import attrs

from adapters.report.contents import Contents
from adapters.report.page import render_page
from adapters.storage.run_archive import RunArchive
from adapters.storage.run_directory import create_run, open_run
from application.reporting.findings import RunFindings
from application.reporting.history import RunProvenance
from application.settings.layers import resolve
from tests.support.reporting import create_recording


def start_run(path, recordings=()):
    with create_run(path, resolve()) as run:
        run.save_demonstrations(recordings)
        run.save_settings(run.settings, "1.0", "simulated")


def resume_run(path, naocup_version):
    with open_run(path) as run:
        run.save_settings(run.settings, naocup_version, "simulated")
    return RunArchive(path).read_history()


def test_run_records_versions_and_demonstration_hash_once(tmp_path):
    start_run(tmp_path, [create_recording()])
    (record,) = resume_run(tmp_path, "1.0").provenance
    assert record.demonstrations_digest == hashlib.sha256((tmp_path / "demonstrations.csv").read_bytes()).hexdigest()
    assert (record.version, len(record.source_digest)) == ("1.0", 64)
    assert record.libraries.items() >= {"python": platform.python_version(), "torch": version("torch")}.items()


def test_resume_under_other_library_versions_keeps_both_records(tmp_path):
    start_run(tmp_path)
    path = tmp_path / "provenance.jsonl"
    path.write_text(path.read_text().replace(f'"numpy": "{version("numpy")}"', '"numpy": "0.1"'))
    records = resume_run(tmp_path, "1.0").provenance
    assert [record.libraries["numpy"] for record in records] == ["0.1", version("numpy")]


def test_run_without_record_opens_and_keeps_its_version_on_resume(tmp_path):
    path = shutil.copytree(Path(__file__).parent / "format_1/run", tmp_path / "run")
    assert RunArchive(path).read_history().provenance == [RunProvenance("0.1.0")]
    history = resume_run(path, "1.0")
    assert [record.version for record in history.provenance] == ["0.1.0", "1.0"]
    contents = Contents([RunFindings(attrs.evolve(history, updates=[]), [], None)])
    contents.overview = []  # the figures are slow to render
    page = render_page(contents, "").decode()
    assert all(text in page for text in ("not recorded", "resumed with 1.0", history.provenance[1].source_digest))


def test_invalid_record_is_skipped(tmp_path):
    start_run(tmp_path)
    path = tmp_path / "provenance.jsonl"
    path.write_text('[]\n{"libraries": 1}\ntext\n' + path.read_text())
    assert [record.version for record in resume_run(tmp_path, "2.0").provenance] == ["1.0", "2.0"]
