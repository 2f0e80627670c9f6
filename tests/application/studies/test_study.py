import tomllib
from contextlib import contextmanager
from pathlib import Path

import attrs
import pytest

from application.stop import Stop
from application.studies.study import StudyPorts, run_study
from application.workers import SerialPool
from domain.errors import DivergedError, InputError, StoppedError
from tests.support.experiments import NULL_PROGRESS, FakeExecutor
from tests.support.reporting import create_history, create_rows

STUDY_FILE = """
env = "Pendulum-v1"
preset = "h1"
teacher.training.episodes = 7
study.seeds = [1, 2]

[[variant]]
name = "taught"

[[variant]]
name = "alone"
training.demos = ""
"""


class MemoryStudyStore:
    def __init__(self, executor):
        self.code_version, self._executor = 1, executor
        self._paths, self._evaluations, self._demonstrations = {}, {}, {}

    def get_run_path(self, settings):
        return self._paths.setdefault((self.code_version, settings), Path(f"seed{settings.seed}-{len(self._paths)}"))

    def read_training_settings(self, run_directory):
        settings = dict(self._executor.trained_runs).get(run_directory)
        return settings and settings.training

    def read_history(self, run_directory):
        return create_history(
            {}, create_rows("test", 50, "011"), settings=dict(self._executor.trained_runs)[run_directory]
        )

    def load_evaluation(self, run_directory, episode_count):
        return self._evaluations.get((run_directory, episode_count))

    def save_evaluation(self, run_directory, episode_count, evaluation):
        self._evaluations[run_directory, episode_count] = evaluation

    def find_demonstrations(self, run_directory, episode_count):
        return self._demonstrations.get((run_directory, episode_count))

    @contextmanager
    def create_demonstrations(self, run_directory, episode_count):
        yield Path("temporary.csv")
        self._demonstrations[run_directory, episode_count] = run_directory / "demos.csv"


class FailingRecorder(FakeExecutor):
    def record_run(self, *_arguments):
        raise DivergedError("diverged")


def create_ports(executor=None):
    executor = executor or FakeExecutor()

    def write_results(_study, variants, _comparison):
        return [Path(results.variant) for results in variants]

    return StudyPorts(MemoryStudyStore(executor), executor, SerialPool(), write_results, NULL_PROGRESS, Stop())


def run_small_study(ports, *changes):
    return run_study("small.toml", tomllib.loads(STUDY_FILE), changes, ports)


def test_teacher_trains_first_and_variants_train_in_seed_major_order():
    output = run_small_study(ports := create_ports())
    (teacher_path, teacher), *runs = ports.executor.trained_runs
    demos_path = str(teacher_path / "demos.csv")
    assert teacher.training.episodes == 7
    assert [(run.seed, run.training.demos) for _, run in runs] == [(1, demos_path), (1, ""), (2, demos_path), (2, "")]
    assert [summary.evaluated_return.mean for summary in output.summaries] == [0.375, 0.375]
    assert output.files == [Path("taught"), Path("alone")]


@pytest.mark.parametrize(
    ("study", "expected_censored_count"),
    [({}, 2), ({"success_threshold": 0.6}, 0), ({"success_threshold": 0.6, "return_thresholds": [1]}, 2)],
)
def test_variants_are_compared_with_study_threshold(study, expected_censored_count):
    comparison = run_small_study(create_ports(), {"study": study}).comparison
    steps = [row for row in comparison.aggregates if row.metric == "steps_to_threshold"]
    assert [(row.run_count, row.censored_count) for row in steps] == [(2, expected_censored_count)] * 2
    assert {(row.variant, row.baseline, row.probability.mean) for row in comparison.improvements} == {
        ("alone", "taught", 0.5)
    }


def test_finished_runs_are_reused_until_code_changes():
    ports = create_ports()
    reused_counts = [run_small_study(ports).reused for _ in range(2)]
    assert len(ports.executor.trained_runs) == 5
    ports.store.code_version += 1
    assert [*reused_counts, run_small_study(ports).reused] == [0, 4, 0]
    assert len(dict(ports.executor.trained_runs)) == 10


def test_code_change_during_study_fails_remaining_runs():
    def change_code(_run_directory, _settings):
        ports.store.code_version += 1
        return 1.0

    output = run_small_study(ports := create_ports(FakeExecutor(change_code)))
    assert output.runs == 1
    assert ["changed after the study started" in message for message in output.failures.values()] == [True] * 3


def test_failed_runs_are_reported_and_other_runs_are_summarized():
    errors_by_seed = {1: DivergedError("diverged"), 2: InputError("bad input"), 3: KeyError("crashed")}

    def compute_score(_run_directory, settings):
        if settings.seed in errors_by_seed:
            raise errors_by_seed[settings.seed]
        return 1.0

    output = run_small_study(create_ports(FakeExecutor(compute_score)), {"study": {"seeds": [1, 2, 3, 4]}})
    assert [summary.runs for summary in output.summaries] == [1, 1]
    assert {path.partition("-")[0]: message for path, message in output.failures.items()} == {
        "seed1": "diverged",
        "seed2": "bad input",
        "seed3": "The run crashed with KeyError: 'crashed'",
    }


def test_failed_teacher_skips_only_its_variants():
    output = run_small_study(create_ports(FailingRecorder()))
    assert [summary.variant for summary in output.summaries] == ["alone"]
    assert ["teacher failed" in message for message in output.failures.values()] == [True]


def test_stopped_study_resumes_with_unfinished_runs():
    def request_stop(_run_directory, _settings):
        ports.stop.request()
        return 1.0

    with pytest.raises(StoppedError, match="same command to resume"):
        run_small_study(ports := create_ports(FakeExecutor(request_stop)))
    output = run_small_study(attrs.evolve(ports, stop=Stop()))
    assert (output.runs, output.reused) == (4, 1)


def test_invalid_input_is_rejected_before_training():
    with pytest.raises(InputError, match=r"small\.toml: taught: missing\.csv"):
        run_small_study(ports := create_ports(), {"training": {"demos": "missing.csv"}})
    assert not ports.executor.trained_runs
