import attrs
import numpy as np

from application.miss_diagnosis import diagnose_miss, explain_failed_swings, format_miss_causes
from domain.explanation.misses import ADVICE, CAUSES, JAMMED, TOO_LOW
from domain.game.kinematics import from_local
from domain.primitives.settings import ThrowSettings
from tests.support.reporting import CUP, HANGING, RULES, create_recording

JAM_POSITION = from_local(CUP, np.array([0.08, 0, 0.02]))
LOW_MISS, JAMMED_MISS = create_recording(), create_recording(end=JAM_POSITION)


def test_explanation_names_the_most_frequent_cause_and_its_advice():
    assert explain_failed_swings([LOW_MISS, JAMMED_MISS, JAMMED_MISS], RULES) == (
        f"Likeliest cause: jammed, in 2 of 3 failed swings. {CAUSES[JAMMED]} {ADVICE[JAMMED]}"
    )
    assert "too low, in the one failed swing." in explain_failed_swings([LOW_MISS], RULES)
    assert explain_failed_swings([], RULES) == ""


def test_explanation_adds_the_cause_of_first_swings_if_it_differs():
    late_jam = create_recording(*[HANGING] * 10, *[JAM_POSITION] * 20, end=JAM_POSITION)
    text = explain_failed_swings([late_jam], RULES)
    assert text.startswith("Likeliest cause: jammed, in 2 of 3 failed swings.")
    assert text.endswith(f"Among first swings it is too low, in 1 of 1. {ADVICE[TOO_LOW]}")


def test_unobserved_game_is_not_diagnosed():
    rules = attrs.evolve(RULES, throw=ThrowSettings(judge="operator"))
    assert (diagnose_miss(LOW_MISS, rules), explain_failed_swings([LOW_MISS], rules)) == (None, "")
    assert diagnose_miss(LOW_MISS, RULES) == TOO_LOW


def test_each_cause_has_one_line():
    heading, *lines = format_miss_causes({JAMMED: 2, TOO_LOW: 1})
    assert heading == "Causes of 3 misses:"
    assert lines[1:] == [f"  1 too low. {CAUSES[TOO_LOW]} {ADVICE[TOO_LOW]}"]
    assert format_miss_causes({}) == []
