"""The names in a LeRobot dataset. This module does not import pyarrow."""

from pathlib import Path

SUFFIX = ".lerobot"
INFO_PATH = "meta/info.json"

OBSERVATION_PREFIX = "observation."
STATE, ACTION = "observation.state", "action"
REWARD, DONE, TRUNCATED, SUCCESS = "next.reward", "next.done", "next.truncated", "next.success"
EPISODE_INDEX, FRAME_INDEX = "episode_index", "frame_index"

# Only naocup writes these two. A frame holds the observation before its action, so the last one needs a feature.
NEXT_STATE = "next.observation.state"
TASK_KEY = b"naocup_task_id"  # in the schema metadata of a data file


def is_lerobot(path: Path) -> bool:
    """Return whether `path` names a LeRobot dataset, even an incomplete one."""
    return path.suffix.lower() == SUFFIX or (path / INFO_PATH).is_file() or any(path.glob("data/chunk-*"))
