"""The keys of `--json` are a public interface: add to them, but never rename or remove one."""

from unittest.mock import MagicMock

import pytest

from application.settings.schema import Settings
from entrypoints.cli import json_output

EVALUATION_KEYS = (
    "episodes mean_return success_rate ci95 first_attempt_rate median_steps excluded "
    "miss_causes miss_causes.cause miss_causes.count miss_causes.advice"
)
EXPECTED_KEYS = {
    json_output.serialize_training: "run episodes training_episodes steps updates seconds best_test_rate "
    "catches_in_a_row best_test_return saved_policy verdict proven predicted_rate learning_curve film report",
    json_output.serialize_evaluation: EVALUATION_KEYS,
    json_output.serialize_robot_evaluation: f"{EVALUATION_KEYS} planned corrected attempts attempts.attempt "
    "attempts.event attempts.steps attempts.total_reward attempts.seconds attempts.note attempts.miss_cause",
    json_output.serialize_recording: "file episodes steps",
    json_output.serialize_game_file: "file episodes steps mean_return catches origins clipped_steps "
    "flaws flaws.episode flaws.kind flaws.detail",
    json_output.serialize_task_file: "file episodes steps mean_return unfinished end_states time_outs assumptions",
    json_output.serialize_diagnosis: "ok period checks checks.name checks.ok checks.detail",
    json_output.serialize_setup: "file drawing start_deg rig",
    json_output.serialize_calibration: "string_length cup_base cup_axis knot_angle_deg observer_position "
    "observer_turn_deg drag rocking_chance servo_lag command_delay command_jitter read_time sensor_rate "
    "tracker_dropout tracker_latency tracker_jitter tracker_noise uncertainty unsettled unexplained "
    "episodes origin "
    "excluded_other_origin excluded_other_rig changes sightings explained left_out prediction_error "
    "joint_play_deg motor_torque motor_speed sway_frequency camera_rate range_bias blur_loss rocking play_friction "
    "joint_offset_deg sway_damping sway_inertia uncalibrated_error file plot",
    json_output.serialize_tuning: "trials complete pruned failed unfinished best_score baseline_score best_at_budget "
    "baseline_at_budget improved changes file report study",
    json_output.serialize_study: "runs reused failures files summaries summaries.panel summaries.variant "
    "summaries.runs summaries.whole_training summaries.end_of_training summaries.evaluated_return "
    "summaries.evaluated_success summaries.first_attempt_rate aggregates improvements",
    json_output.serialize_report: "report runs exported aggregates improvements",
    json_output.serialize_export: "file observations actions largest_difference",
}


@pytest.mark.parametrize("serialize", EXPECTED_KEYS)
def test_json_keys_are_stable(serialize):
    output = MagicMock(**{name: [MagicMock()] for name in ("attempts", "flaws", "checks", "summaries")})
    output.calibration.model, output.miss_causes = Settings().model, {"too low": 1}
    result = serialize(output)
    lists = {key: items for key, items in result.items() if isinstance(items, list)}
    nested_keys = {f"{key}.{item_key}" for key, items in lists.items() for item in items for item_key in item}
    assert {*result, *nested_keys} == set(EXPECTED_KEYS[serialize].split())


@pytest.mark.parametrize(("successes", "expected_count"), [([True, False], 1), ([None, None], None)])
def test_playback_counts_successes_only_where_defined(successes, expected_count):
    assert json_output.serialize_playback(successes, None) == {"episodes": 2, "catches": expected_count, "video": None}
