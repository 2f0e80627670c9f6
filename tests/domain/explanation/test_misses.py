import itertools
from collections import Counter

import attrs
import numpy as np
import pytest

from application.settings.layers import resolve
from domain.explanation import misses
from domain.game.kinematics import from_local
from tests.support.miss_labels import SWING_PLAN, create_plan_actors, play_misses
from tests.support.reporting import CUP, OPENING, RULES, create_recording


@pytest.mark.parametrize(
    ("recording", "expected_cause"),
    [
        (create_recording(OPENING + np.array([0, 0.1, -0.12])), misses.TOO_LOW),
        (create_recording(end=from_local(CUP, np.array([0.08, 0, 0.02]))), misses.JAMMED),
    ],
)
def test_occlusion_overrides_other_causes(recording, expected_cause):
    assert misses.classify_miss(recording, RULES) == expected_cause
    (step_record,) = recording.step_records
    occluded = attrs.evolve(
        recording,
        step_records=(
            attrs.evolve(step_record, ball_measurements=step_record.ball_measurements.select_interval(0, 0.5)),
        ),
    )
    assert misses.classify_miss(occluded, RULES) == misses.BALL_LOST


@pytest.mark.parametrize(
    ("forward", "left", "expected_cause"),
    [
        (0.02, 0.1, misses.WIDE_LEFT),
        (0.02, -0.1, misses.WIDE_RIGHT),
        (0.1, 0.02, misses.WIDE_FRONT),
        (-0.1, 0.02, misses.WIDE_BACK),
    ],
)
def test_classify_side_uses_descending_crossing(forward, left, expected_cause):
    offsets = np.array([[-forward, -left, -0.01], [0, 0, 0.1], [forward, left, -0.01], [-forward, -left, -0.1]])
    assert misses.classify_side(offsets) == expected_cause


def test_every_cause_has_advice():
    assert misses.ADVICE.keys() == misses.CAUSES.keys()


@pytest.mark.parametrize(("pause_samples", "expected_stop"), [(3, 6), (9, 2)])
def test_first_throw_includes_only_a_rise_that_follows_promptly(pause_samples, expected_stop):
    heights = np.array([-1, 0, *[-1] * pause_samples, 0.2, -1])
    assert misses.find_first_throw(heights, 0.1) == slice(1, expected_stop)


def test_classify_miss_agrees_with_simulator_state():
    settings, actors = resolve({"game": {"max_steps": 16}}), create_plan_actors([SWING_PLAN], 0.2)
    pairs = [
        (true_cause, misses.classify_miss(recording, settings.rules))
        for fault, miss_count in ((None, 24), ("jam", 2), ("occlusion", 4))
        for recording, true_cause in itertools.islice(play_misses(settings, actors, 200_000, fault), miss_count)
    ]
    agreement_counts = Counter(true_cause for true_cause, estimated_cause in pairs if true_cause == estimated_cause)
    assert agreement_counts.total() >= 0.8 * len(pairs)
    assert {misses.TOO_LOW, misses.OFF_THE_RIM, misses.JAMMED, misses.BALL_LOST} < set(agreement_counts)


def test_bounce_is_classified_despite_a_range_error():
    rig = {"velcro": False, "cup_rim_radius": 0.06}
    settings = resolve({"game": {"max_steps": 16}, "rig": rig, "sim": {"restitution": 0.8, "range_bias": 0.05}})
    labelled_misses = itertools.islice(play_misses(settings, create_plan_actors([SWING_PLAN], 0.0), 200_000), 12)
    recordings = [recording for recording, true_cause in labelled_misses if true_cause == misses.BOUNCED_OUT]
    causes = [misses.classify_miss(recording, settings.rules) for recording in recordings]
    assert causes.count(misses.BOUNCED_OUT) >= 0.7 * len(causes) > 0
