import pytest

from application.reporting.comparison import ALL_PANELS, STEPS, SeedGroup, compare_groups
from application.reporting.comparison_tables import tabulate_aggregates
from application.reporting.history import StoredEvaluation
from application.reporting.run_comparison import compare_runs
from application.reporting.thresholds import Threshold, ThresholdOptions, list_finished_tests
from domain.evaluation_log import CAUGHT, EvaluationLogEntry
from domain.seed_statistics import SeedScore
from tests.support.reporting import create_history, create_rows

EVALUATION = StoredEvaluation("", {}, 0, 100, 0.8, 1.0, 5, 0.6)


def create_run(tests, table=None, **fields):
    """`tests` lists the outcomes of tests of two episodes, which follow every 10 steps."""
    rows = [row for index, outcomes in enumerate(tests.split(), 1) for row in create_rows("test", 10 * index, outcomes)]
    return create_history({"training": {"test_episodes": 2, "pass_rate": 0}, **(table or {})}, rows, **fields)


def index_iqms(comparison):
    return {(row.variant, row.metric): row.iqm.mean for row in comparison.aggregates}


@pytest.mark.parametrize(
    ("tests", "expected"),
    [("01 11 00 11", (20, False)), ("00 01", (20, True)), ("01 1", (10, True)), ("", (0, True))],
)
def test_steps_end_at_first_finished_test_that_reaches_threshold(tests, expected):
    assert Threshold("success", 1).count_steps(list_finished_tests(create_run(tests))) == expected


def test_runs_that_never_reach_threshold_are_counted():
    runs = [create_run(tests, {"seed": seed}) for seed, tests in enumerate(["11", "00 11", "00 01 01"])]
    (comparison,) = compare_runs(runs, ThresholdOptions())
    (row,) = tabulate_aggregates(comparison).rows
    assert row.labels == ["run and 2 more"]
    assert [cell.value for cell in row.cells] == ["3", "83.3", "83.3", "0", "> 20", "2 of 3"]
    assert not any(cell.interval for cell in row.cells)


def test_variant_that_never_succeeds_is_compared_on_task_that_defines_success():
    table = {"env": "Task-v0"}
    runs = [create_run("00 00", table, name="old"), create_run("11", table | {"learner": {"n_step": 9}}, name="new")]
    (comparison,) = compare_runs(runs, ThresholdOptions())
    assert {(row.variant, row.baseline, row.metric): row.probability.mean for row in comparison.improvements} == {
        ("new", "old", "success_rate"): 1,
        ("new", "old", "mean_return"): 0.5,
        ("new", "old", STEPS): 1,
    }
    assert list(index_iqms(*compare_runs(runs[:1], ThresholdOptions()))) == [("old", "mean_return")]
    assert index_iqms(*compare_runs(runs[:1], ThresholdOptions(mean_return=0)))["old", STEPS] == 10


def test_evaluations_are_never_pooled_or_compared_with_tests():
    evaluated = create_run("01", {"learner": {"n_step": 9}}, name="a", simulated_evaluations=[EVALUATION])
    partly_evaluated = [create_run("01", simulated_evaluations=[EVALUATION]), create_run("01", {"seed": 1})]
    (comparison,) = compare_runs([evaluated, *partly_evaluated], ThresholdOptions())
    iqms = index_iqms(comparison)
    assert [group.source for group in comparison.groups] == ["Evaluation", "Last test"]
    assert (iqms["a", "first_attempt_rate"], iqms["run and 1 more", "success_rate"]) == (0.6, 0.5)
    assert [row.metric for row in comparison.improvements] == [STEPS]


def test_origins_are_compared_separately():
    run = create_run("01", evaluations={"real": [EvaluationLogEntry(1, CAUGHT, steps=11)]})
    real, simulated = compare_runs([run], ThresholdOptions())
    assert (real.origin, simulated.origin, index_iqms(simulated)["run", "success_rate"]) == ("real", "simulated", 0.5)
    assert index_iqms(real) == {("run", "success_rate"): 1, ("run", "first_attempt_rate"): 0, ("run", "mean_return"): 0}


def create_group(panel, variant, value):
    scores = dict.fromkeys(("success_rate", "mean_return"), SeedScore(value))
    return SeedGroup(panel, variant, "Evaluation", None, {1: scores})


def test_only_scale_free_statistics_are_aggregated_across_panels():
    cells = [("A", "x", 0.2), ("A", "y", 0.4), ("A", "z", 0.0), ("B", "x", 0.6), ("B", "y", 0.6)]
    comparison = compare_groups("simulated", [create_group(*cell) for cell in cells])
    assert [(row.variant, row.metric, row.iqm.mean) for row in comparison.aggregates if row.panel == ALL_PANELS] == [
        ("x", "success_rate", 0.4),
        ("y", "success_rate", 0.5),
    ]
    assert [row.probability.mean for row in comparison.improvements if row.panel == ALL_PANELS] == [0.75, 0.75]


def test_many_variants_are_compared_only_with_first():
    comparison = compare_groups("simulated", [create_group("", str(index), 0) for index in range(9)])
    assert {(row.variant, row.baseline) for row in comparison.improvements} == {(str(n), "0") for n in range(1, 9)}
