from pathlib import Path

import attrs
import numpy as np
import pytest

from application.demonstration_import import GAME_TASK, DemonstrationImporter
from application.demonstration_inspection import inspect_file
from application.importing import ParsedEpisodes
from application.settings.demos import DemoSettings
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory, TaskSpace
from tests.support.reporting import IN_CUP, RULES, create_recording

PATH = Path("demos.npz")
SPACE = TaskSpace(2, np.float32([-2]), np.float32([2]))
TRAJECTORY = GymTrajectory(np.zeros((3, 2), np.float32), np.float32([[1], [-0.5]]), np.float32([1, 2]), False, True)
TASK_CONTENT = ParsedEpisodes([TRAJECTORY] * 3, marks_time_outs=True, scaled=True, is_foreign=True)


class InMemoryWriter(dict):
    """Implements `DemonstrationWriter`. It maps each path to its episodes and task id."""

    def has_path(self, path):
        return path in self

    def get_format(self, path):
        return {"": "minari", ".lerobot": "lerobot"}.get(path.suffix, "episodes")

    def get_frame_rate(self, env_id):
        return 20.0

    def write_lerobot(self, path, trajectories, description):
        self[path] = (trajectories, description)

    def write_episodes(self, path, episodes):
        self[path] = (episodes, None)

    def write_minari(self, path, trajectories, env_id):
        self[path] = (trajectories, env_id)
        return []


def create_importer(content, env_id="", **settings):
    return DemonstrationImporter(lambda _: content, lambda _: SPACE, env_id, DemoSettings(**settings), RULES)


def test_task_demonstrations_are_selected_and_converted_to_task_units():
    trajectories = create_importer(TASK_CONTENT, "module:Task-v0", first=2).load_demonstrations(PATH)
    assert [(item.actions.tolist(), item.task) for item in trajectories] == [([[2], [-1]], "Task-v0")] * 2


def test_game_demonstrations_are_selected_unchanged():
    recordings = [create_recording(), create_recording(IN_CUP)]
    assert create_importer(recordings, first=1).load_demonstrations(PATH) == recordings[:1]


def test_task_demonstrations_require_env_id():
    with pytest.raises(InputError, match="Name it with --env"):
        create_importer(TASK_CONTENT).load_demonstrations(PATH)


def test_inspection_summarizes_and_converts_without_overwriting():
    importer, writer, output_path = create_importer(TASK_CONTENT, "Task-v0"), InMemoryWriter(), Path("demos.csv")
    summary = inspect_file(PATH, output_path, importer, writer)
    assert (summary.episodes, summary.steps, summary.mean_return, summary.time_outs) == (3, 6, 3.0, 3)
    assert len(writer[output_path][0]) == 3
    with pytest.raises(InputError, match="exists already"):
        inspect_file(PATH, output_path, importer, writer)


def test_recordings_stay_raw_in_episode_file_and_become_trajectories_in_minari():
    recordings, writer = [attrs.evolve(create_recording(IN_CUP), success=True)], InMemoryWriter()
    summary = inspect_file(PATH, Path("demos.csv"), create_importer(recordings), writer)
    assert (summary.catches, summary.origins, writer[Path("demos.csv")]) == (1, ["real"], (recordings, None))
    inspect_file(PATH, Path("demos-v0"), create_importer(recordings), writer)
    (trajectory,), env_id = writer[Path("demos-v0")]
    assert (len(trajectory.rewards), env_id) == (summary.steps, GAME_TASK)
