"""The plan of a robot evaluation: the conditions that must stay the same when it is resumed."""

import hashlib
import operator
from typing import TYPE_CHECKING, Any

from application.settings.schema import Settings

if TYPE_CHECKING:
    from application.external_policy import ValidatedPolicy
    from domain.policies import AnyPolicy

type PlayablePolicy = AnyPolicy | ValidatedPolicy

# The stored digests were computed from this text format, so its labels and key order are fixed. By settings key: the
# label of the section, and its keys.
_SECTIONS = {
    "game": ("GameSettings", "joints observation move_time steady_clock period max_steps arm"),
    "arm": ("ArmRules", "RShoulderPitch RShoulderRoll RElbowYaw RElbowRoll RWristYaw"),
    **dict.fromkeys(
        ("RShoulderPitch", "RShoulderRoll", "RElbowYaw", "RElbowRoll", "RWristYaw"),
        ("JointRule", "range_deg step_deg start_deg"),
    ),
    "reward": (
        "RewardSettings",
        "target box_low box_high box_floor_wrist_down steps_to_win win on_target miss_cost miss_scale "
        "last_step_terminal last_step_on_target last_step_off_target",
    ),
    "rig": (
        "Rig",
        "cup_base cup_axis cup_height cup_base_radius cup_rim_radius cup_mass velcro knot_angle_deg string_length "
        "ball_radius ball_mass torso_height observer_distance observer_offset observer_height observer_yaw_deg "
        "observer_pitch_deg observer_roll_deg",
    ),
    "model": (
        "Model",
        "string_length cup_base cup_axis knot_angle_deg observer_position observer_turn_deg drag rocking_chance "
        "servo_lag command_delay command_jitter read_time sensor_rate tracker_dropout tracker_latency tracker_jitter "
        "tracker_noise uncertainty",
    ),
    "uncertainty": (
        "Uncertainty",
        "string_length knot cup_base cup_turn_deg observer_position observer_turn_deg sighting_offset drag servo_lag "
        "command_delay command_jitter tracker_latency tracker_jitter tracker_noise",
    ),
    "throw": ("ThrowSettings", "space judge calm calm_swing tries miss_scale"),
}
# Later keys that change an observation or a reward. Each is omitted at this value, so stored digests stay valid.
_LATER_KEYS = {"model.range_bias": 0.0, "game.filter_tick": 0.005, "reward.calming_cost": 0.0}


def build_plan(policy: PlayablePolicy, settings: Settings, origin: str, episode_count: int) -> dict[str, Any]:
    """Return the plan with the keys of its stored form."""
    return {
        "episodes": episode_count,
        "robots": origin,
        "judges": "automatic checks" if settings.nao.unattended else "the operator",
        "weights": _compute_policy_digest(policy),
        "settings": compute_settings_digest(settings),
    }


def compute_settings_digest(settings: Settings) -> str:
    """Return a digest of the settings that affect a score."""
    return _compute_digest(serialize_settings(settings).encode())


def serialize_settings(settings: Settings) -> str:
    sections = [_serialize_value(key, getattr(settings, key)) for key in ("game", "reward", "rig", "model")]
    throw = _serialize_value("throw", settings.throw) if settings.search.enabled else "None"
    digests = (settings.plugin.reward_digest, settings.plugin.observation_digest)
    later_keys = "".join(
        f", {key.partition('.')[2]}={value!r}"
        for key, former_value in _LATER_KEYS.items()
        if (value := operator.attrgetter(key)(settings)) != former_value
    )
    return f"({', '.join(sections)}, {throw}{later_keys})" + (f" plugin {digests}" if any(digests) else "")


def _compute_policy_digest(policy: PlayablePolicy) -> str:
    from application.external_policy import ValidatedPolicy  # imports torch, which reports do not need

    if isinstance(policy, ValidatedPolicy):
        return policy.digest
    return _compute_digest(policy.get_state()["weights"].tobytes())


def _serialize_value(key: str, value: object) -> str:
    if key not in _SECTIONS:
        return repr(value)  # a number, string, boolean or tuple of those
    label, keys = _SECTIONS[key]
    return f"{label}({', '.join(f'{name}={_serialize_value(name, getattr(value, name))}' for name in keys.split())})"


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
