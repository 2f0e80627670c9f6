"""The episode budget of a physical backend: its limit, and its estimated duration."""

from application.settings.schema import Settings
from domain.errors import InputError
from domain.game.settings import GameSettings

DEFAULT_EPISODE_LIMIT = 300  # above the budget of every preset that is meant for a robot

# From benchmarks/motor_time.py, on the virtual NAO.
_QUICK_CATCH_TIME, _PREPARATION_TIME = 10.0, 13.0  # s: a whole attended episode, and the overhead after a miss
_WARM_UP_TIME = 200.0  # s with the motors on until the first cooling pause
_COOLING_RATIO = 6.5  # s of pause for each later s
_MAX_MINUTES = 120  # a longer duration is stated in hours


def check_episode_budget(settings: Settings, played_count: int, episode_limit: int) -> None:
    """Raise `InputError` if training would play more than `episode_limit` further episodes on a physical backend."""
    if settings.is_physical and (remaining_count := settings.training.episodes - played_count) > episode_limit:
        raise InputError(
            f"This would play up to {remaining_count:,} episodes on the robot (training.episodes, preset "
            f"{settings.preset}), and more than {episode_limit} must be requested explicitly. "
            "State the run's total with --episodes N (in Python, max_robot_episodes=N)."
        )


def format_episode_budget(episode_count: int, game: GameSettings, *, is_upper_bound: bool = False) -> str:
    duration = _format_duration_range(episode_count, game.max_steps * game.step_time)
    return f"{'At most ' * is_upper_bound}{episode_count} episodes to play. That takes {duration}."


def format_recording_budget(demonstration_count: int, demonstration_time: float) -> str:
    duration = _format_duration_range(demonstration_count, demonstration_time)
    return f"{demonstration_count} demonstrations to record. That takes {duration}."


def _format_duration_range(episode_count: int, max_episode_time: float) -> str:
    shortest = _format_duration(_add_cooling_time(episode_count * _QUICK_CATCH_TIME))
    longest = _format_duration(_add_cooling_time(episode_count * (_PREPARATION_TIME + max_episode_time)))
    return f"{shortest} with quick catches, and up to {longest} with misses, cooling included"


def _add_cooling_time(motor_time: float) -> float:
    return motor_time + _COOLING_RATIO * max(motor_time - _WARM_UP_TIME, 0.0)


def _format_duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    return f"{minutes / 60:.0f} hours" if minutes > _MAX_MINUTES else f"{minutes} minute{'s' * (minutes > 1)}"
