from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

from application.settings.layers import resolve
from application.stop import Stop
from application.tuning.space import flatten_settings
from application.tuning.trial import COMPLETE
from application.tuning.tune import TuningPorts, TuningRequest, tune_settings
from application.workers import SerialPool
from domain.errors import InputError, RunError, StoppedError
from tests.support.experiments import NULL_PROGRESS, FakeExecutor, MemoryConfigOutput, MemoryStudy, get_trial_number

TASK = {"env": "Pendulum-v1"}


class MemoryWorkspace:
    log_path = Path("log.jsonl")

    def __init__(self):
        self.demonstrations, self.deleted_trials = None, set()

    def check_ownership(self):
        pass

    def create_directory(self):
        pass

    def ensure_demonstrations(self, definition, record):
        self.demonstrations = self.demonstrations or record()
        return Path("demos.csv")

    def get_run_path(self, study_id, trial_number, run_index):
        return Path(f"trial-{trial_number}", str(run_index))

    def delete_runs(self, study_id, trial_number):
        self.deleted_trials.add(trial_number)


@pytest.fixture
def ports():
    """Return in-memory ports on which later trials score higher."""
    return TuningPorts(
        open_study=MemoryStudy().open_study,
        workspace=MemoryWorkspace(),
        output=MemoryConfigOutput(),
        render_report=lambda _summary: b"report",
        executor=FakeExecutor(lambda run_directory, _settings: get_trial_number(run_directory) / 20),
        pool=SerialPool(),
        create_backend=lambda _settings: SimpleNamespace(get_task_space=lambda: None),
        read_table={}.__getitem__,
        load_demonstrations=lambda settings: [settings.sim],
        compute_code_digest=lambda _env: "digest",
        compute_data_digest=str,
        log_to_file=lambda _path: nullcontext(),
        progress=NULL_PROGRESS,
        stop=Stop(),
    )


def test_output_reproduces_settings_of_best_finalist(ports):
    layer = {"backend": "sim", "preset": "original", "training": {"episodes": 4, "film": False}}
    summary = tune_settings(TuningRequest(2, 1), [layer], ports).summary
    assert (summary.counts.total(), summary.improved, ports.output.table["preset"]) == (2, True, "original")
    assert (summary.best.score, summary.start.score) == pytest.approx((0.1, 0))
    assert ports.workspace.deleted_trials == {0, 1, 2}

    written, trained = map(flatten_settings, (resolve(ports.output.table), ports.executor.trained_runs[-1][1]))
    changes = summary.plan.find_changes(summary.best.point)
    assert changes
    assert changes.items() <= written.items()
    differing_keys = {key for key in written if written[key] != trained[key] and not key.startswith("sim.")}
    assert differing_keys == {"seed", "training.demos"}
    assert flatten_settings(resolve(ports.output.table, {"backend": "nao"})) == written | {"backend": "nao"}


def test_stopped_study_resumes_and_rejects_other_settings(ports):
    def compute_score(run_directory, _settings):
        if len(ports.executor.trained_runs) == 6:
            ports.stop.request()
            ports.stop.check()
        return get_trial_number(run_directory)

    ports.executor.compute_score = compute_score
    with pytest.raises(StoppedError, match="same command to resume"):
        tune_settings(TuningRequest(3, 1), [TASK], ports)
    summary = tune_settings(TuningRequest(3, 1), [TASK], attrs.evolve(ports, stop=Stop())).summary
    assert (summary.counts, len(ports.executor.trained_runs)) == ({COMPLETE: 3}, 4 * (3 + 2) + 1)

    with pytest.raises(InputError, match=r"began with 1000000 for training\.episodes, and this command has 7"):
        tune_settings(TuningRequest(3, 1), [TASK, {"training": {"episodes": 7}}], ports)


def test_teacher_records_once_on_fitted_rig(ports):
    string_lengths = []

    def load_demonstrations(settings):
        string_lengths.append(settings.sim.string_length)
        return string_lengths

    ports = attrs.evolve(ports, load_demonstrations=load_demonstrations)
    for trial_count in (1, 2):
        tune_settings(TuningRequest(trial_count, 1), [{"model": {"string_length": 0.19}}], ports)
    assert string_lengths == [pytest.approx(0.19, abs=0.005)]
    assert {settings.training.demos for _, settings in ports.executor.trained_runs} == {"demos.csv"}
    assert ports.output.table["model"] == {"string_length": 0.19}


def test_study_of_other_code_is_rejected_without_writing(ports):
    tune_settings(TuningRequest(1, 1), [TASK], ports)
    ports = attrs.evolve(ports, compute_code_digest=lambda _env: "another digest", output=MemoryConfigOutput())
    with pytest.raises(InputError, match="different code"):
        tune_settings(TuningRequest(1, 1), [TASK], ports)
    assert ports.output.table is None


def test_study_without_complete_trial_reports_first_failure(ports):
    ports.executor.compute_score = lambda _run_directory, _settings: float("nan")
    with pytest.raises(RunError, match="The first failure: The trial's score is nan"):
        tune_settings(TuningRequest(2, 1), [TASK], ports)
    assert ports.output.table is None
