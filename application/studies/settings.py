"""The `[study]` table of a study file."""

import attrs

from application.reporting.thresholds import DEFAULT_SUCCESS_THRESHOLD
from domain.setting import require_setting, setting

FIGURES = ("curves", "seeds", "boxes", "batches", "tests", "iqm", "improvement")
MEASURES = {"total_reward": "Return", "success": "Success rate", "steps": "Steps in an episode"}


@attrs.frozen
class StudySettings:
    title: str = setting("", "Heading of the figures.")
    seeds: tuple[int, ...] = setting((9001, 523, 777), "Training seeds of every variant.", within=(0, 2**31 - 1))
    figures: tuple[str, ...] = setting(
        ("curves", "iqm", "improvement"), "The kinds of figure to draw.", choices=FIGURES
    )
    measure: str = setting("total_reward", "The per-episode quantity to plot.", choices=MEASURES)
    window: int = setting(20, "Episodes in a moving mean.", within=(1, 1_000_000))
    evaluation_episodes: int = setting(100, "Episodes in the evaluation of each run.", within=(1, 1_000_000))
    success_threshold: float = setting(
        DEFAULT_SUCCESS_THRESHOLD, "Steps are counted until a test reaches this success rate.", within=(0, 1)
    )
    return_thresholds: tuple[float, ...] = setting((), "One mean return per panel, to use instead of that rate.")
    demonstrations: int = setting(100, "Episodes that each teacher records.", within=(1, 10_000))

    def __attrs_post_init__(self) -> None:
        require_setting(
            0 < len(set(self.seeds)) == len(self.seeds), "seeds", "must list different seeds, such as [1, 2, 3]"
        )
