import pytest

from application.monitoring.training_budget import list_budgets, plan_continuation
from application.settings.layers import resolve
from tests.support.reporting import create_history, create_rows

ROBOTS = {"backend": "nao"}


@pytest.mark.parametrize("table", [{}, {"training": {"random_steps": 3000, "steps": 10_000}}])
def test_quick_look_is_shorter_and_outlasts_the_random_steps(table):
    training = (settings := resolve(table)).training
    assert training.random_steps < list_budgets(settings)["short"].training["steps"] < training.steps


@pytest.mark.parametrize(
    ("table", "expected_counts"),
    [({"training": {"episodes": 8}}, [8, 4, 16]), ({"training": {"episodes": 200}}, [200, 100, 300])],
)
def test_robot_budgets_follow_the_settings_within_the_robot_limit(table, expected_counts):
    assert [budget.training["episodes"] for budget in list_budgets(resolve(ROBOTS, table)).values()] == expected_counts


def test_simulator_preset_gets_a_robot_budget_on_robots():
    budgets = list_budgets(resolve(ROBOTS, {"preset": "default"}))
    assert budgets["full"].training == {"episodes": resolve(ROBOTS).training.episodes}


@pytest.mark.parametrize(
    ("training", "is_finished", "expected_label", "expected_changes"),
    [
        ({"episodes": 1000}, False, "Carry on", {}),
        ({"episodes": 4}, True, "Extend to 8 episodes", {"episodes": 8}),
        ({"steps": 500}, True, "Extend to 1,000 steps", {"steps": 1000}),
        ({"steps": 900, "pass_rate": 0.9, "patience": 0}, True, "Train on to 900 steps", {"pass_rate": 0}),
    ],
)
def test_limit_changes_only_for_a_finished_run_and_as_labelled(training, is_finished, expected_label, expected_changes):
    run = create_history({"training": training}, create_rows("train", 500, "0000"))
    budget = plan_continuation(run, is_finished=is_finished).budget
    assert (budget.label, budget.training) == (expected_label, expected_changes)


def test_run_that_would_stop_at_once_has_no_continuation():
    run = create_history({"training": {"patience": 2}}, create_rows("train", 500, "0"))
    assert plan_continuation(run, is_finished=True).budget is None
