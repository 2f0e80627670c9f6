from adapters.report.tuning_page import render_tuning
from application.tuning.plan import Plan
from application.tuning.space import Interval
from application.tuning.summary import TuningSummary
from application.tuning.trial import COMPLETE, FAILED, Trial

KEY = "learner.discount"


def test_tuning_template_defines_every_name_in_optional_sections():
    trials = [
        Trial(0, {KEY: 0.95}, None, COMPLETE, [0.1] * 4),
        Trial(1, {KEY: 0.91}, None, COMPLETE, [0.5] * 4),
        Trial(2, {KEY: 0.92}, None, FAILED, reason="diverged"),
        Trial(3, {KEY: 0.91}, 1, COMPLETE, [0.4] * 4),
        Trial(4, {KEY: 0.91}, 1, FAILED, reason="killed"),
    ]
    summary = TuningSummary(Plan({}, {KEY: Interval(0.9, 0.99)}, 1, 10), trials, {KEY: 1.0})
    page = render_tuning(summary, "tuned").decode()
    for expected_text in (
        "<strong>0.91</strong>",
        "Score by the most important settings",
        "diverged",
        "Failed: killed",
    ):
        assert expected_text in page
