"""Joint temperatures and operating time of the robot over a run, measured or simulated."""

from collections.abc import Mapping

import attrs
import numpy as np

from application.reporting.history import RunHistory
from domain.arrays import Floats
from domain.primitives.scoring import parse_throws


@attrs.frozen(eq=False)
class Wear:
    max_temperatures: Floats  # (episodes,) °C of the hottest joint at the end; NaN if not recorded
    playing_times: Floats  # (episodes,) s, cumulative
    total_times: Floats  # (episodes,) s, cumulative, including preparation and cooling


def compute_wear(run: RunHistory, conditions: Mapping[int, Mapping[str, float]]) -> Wear:
    """`conditions` maps each episode number to that episode's notes."""
    all_notes = [conditions.get(row.episode, {}) for row in run.episodes]
    max_temperatures = [
        max((value for key, value in notes.items() if key.endswith("_celsius")), default=np.nan) for notes in all_notes
    ]
    throw_durations = [sum(throw.end_s - throw.start_s for throw in parse_throws(notes)) for notes in all_notes]
    step_durations = [run.settings.game.step_time * row.steps for row in run.episodes]
    durations = np.where(throw_durations, throw_durations, step_durations)
    # A real robot records each episode's duration (`taken_s`), and a simulated one its run's clock (`clock_s`).
    total_times = np.maximum(durations, [notes.get("taken_s", 0.0) for notes in all_notes]).cumsum()
    total_times = np.maximum(total_times, [notes.get("clock_s", 0.0) for notes in all_notes])
    return Wear(np.array(max_temperatures), durations.cumsum(), total_times)
