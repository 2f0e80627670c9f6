import numpy as np
import pytest

from application.reporting import curves
from domain.reports import EpisodeRow
from tests.support.reporting import create_history, create_rows


@pytest.mark.parametrize(
    ("pass_rate", "tests"),
    [
        (0, [(10, "0100"), (20, "1101"), (20, "0001"), (30, "1111")]),
        (0.75, [(10, "00"), (20, "100"), (20, "1110"), (20, "1010"), (30, "11")]),  # failed tests end early
    ],
)
def test_consecutive_tests_at_stage_boundary_are_separate_points(pass_rate, tests):
    practice = [row for step_count, outcomes in tests for row in create_rows("test", step_count, outcomes)]
    table = {"preset": "rehearse", "training": {"test_episodes": 4, "pass_rate": pass_rate}}
    curve = curves.compute_test_curve(create_history(table, create_rows("test", 20, "01"), practice), "success")
    assert curve.steps.tolist() == [step_count for step_count, _ in tests]
    assert curve.estimates[:, 0].tolist() == [outcomes.count("1") / len(outcomes) for _, outcomes in tests]


def test_zero_success_interval_over_seeds_depends_on_episode_count():
    rows = [row for step_count in range(40) for row in create_rows("train", step_count, "0")]
    curve = curves.compute_curve_over_seeds([create_history({"seed": seed}, rows) for seed in (1, 2)], "success")
    assert curve.estimates[-1] == pytest.approx((0, 0, 0.1611), abs=1e-4)  # Wilson, for 0 of 20


def test_batched_run_takes_training_from_practice_and_tests_from_episodes():
    practice = [*create_rows("train", 5, "00"), *create_rows("train", 15, "11"), *create_rows("test", 15, "0")]
    run = create_history({}, [*create_rows("test", 10, "01"), *create_rows("test", 20, "11")], practice)
    assert curves.compute_curve_over_seeds([run], "success").estimates[:, 0].tolist() == [0, 0, 1, 1]
    assert curves.compute_test_curve(run, "success").steps.tolist() == [10, 20]


def test_curve_of_runs_without_training_rows_averages_tests():
    runs = [
        create_history({"seed": seed}, [*create_rows("test", 10, "00"), *create_rows("test", 20, outcomes)])
        for seed, outcomes in enumerate(["01", "11"])
    ]
    curve = curves.compute_curve_over_seeds(runs, "success")
    assert (curve.steps[[0, -1]].tolist(), curve.estimates[[0, -1], 0].tolist()) == ([10, 20], [0, 0.75])


def test_rig_differences_between_runs_are_listed():
    runs = [create_history(table, []) for table in ({}, {"seed": 1}, {"sim": {"string_length": 0.2}})]
    assert (curves.find_rig_differences(runs[:2]), curves.find_rig_differences(runs)) == ([], ["string_length"])


def test_runs_that_differ_only_in_seed_share_a_curve():
    def create_run(seed, reward, **table):
        rows = [EpisodeRow(number, "train", 1, reward, False, number, 0, 0.0) for number in range(1, 41)]
        return create_history({"seed": seed, **table}, rows)

    runs, other_run = [create_run(seed, float(seed)) for seed in (1, 2, 3)], create_run(4, 9.0, preset="td3")
    assert curves.group_by_settings([*runs, other_run]) == [runs, [other_run]]
    assert curves.compute_training_curve(other_run.episodes, "total_reward").steps.tolist() == [10, 20, 30, 40]
    half_width = 4.303 / np.sqrt(3)  # Student's t with two degrees of freedom
    expected = pytest.approx([2, 2 - half_width, 2 + half_width], abs=1e-3)
    assert curves.compute_curve_over_seeds(runs, "total_reward").estimates[-1] == expected
