"""In-memory implementations of the ports of train, resume and rehearsal."""

import copy
from contextlib import nullcontext
from pathlib import Path

import attrs
import numpy as np

from application.stop import Stop
from application.training.dependencies import TrainingDependencies
from domain.episode import Step
from domain.gym_trajectory import GymTrajectory, TaskSpace
from entrypoints.jobs.session import Session
from tests.support.random_search_agent import RandomSearchAgent

OPTIMAL_ACTION = 0.5


def skip_report(run):
    """A `report_writer` that writes nothing."""
    return run, run


class BanditTask:
    """An `Environment` with one-step episodes, whose reward is minus the distance from `OPTIMAL_ACTION`."""

    def __init__(self, observation_size=2, action_size=1):
        self.observation_size, self.action_size, self.seeds = observation_size, action_size, []
        self.space = TaskSpace(observation_size, -np.ones(action_size, np.float32), np.ones(action_size, np.float32))
        self.derive_episode = self.space.derive_episode

    def compute_reward(self, action):
        return -float(np.abs(action - OPTIMAL_ACTION).mean())

    def reset(self, seed):
        self.seeds.append(seed)
        return np.zeros(self.observation_size, np.float32)

    def step(self, action):
        observations, reward = np.zeros((2, self.observation_size), np.float32), self.compute_reward(action)
        self._trajectory = GymTrajectory(observations, action[None], np.float32([reward]), True, False)
        return Step(action, observations[1], reward, terminated=True, truncated=False)

    def finish_episode(self):
        return self._trajectory

    def restore_conditions(self, notes):
        pass


@attrs.define
class BanditBackend:
    task: BanditTask = attrs.field(factory=BanditTask)
    origin: str = "simulated"
    is_physical: bool = False

    def get_origin(self):
        return self.origin

    def get_task_space(self):
        return self.task.space

    def open_environment(self, settings, stop):
        return nullcontext(self.task)


class MemoryRun:
    """Implements `Run` and `RunReader`. Checkpoints are copied, as they are by a file."""

    log = Path("log")

    def __init__(self, path=Path("run"), settings=None):
        self.path, self.settings = path, settings
        self.policy = self.checkpoint = None
        self.recordings, self.episode_rows, self.practice_rows, self.demonstrations = [], [], [], []
        self.append_episode, self.append_practice = self.episode_rows.append, self.practice_rows.append
        self.save_demonstrations = self.demonstrations.extend

    def save_settings(self, settings, version, origin):
        self.settings, self._provenance = settings, (origin, version)

    def update_settings(self, settings):
        self.settings = settings

    def read_identity(self):
        return self.settings, *self._provenance

    def load_demonstrations(self):
        return self.demonstrations

    def append_recording(self, index, recording):
        assert index == len(self.recordings) + 1
        self.recordings.append(recording)

    def load_recordings(self):
        return list(self.recordings)

    def append_updates(self, row):
        pass

    def count_episodes(self):
        return len(self.episode_rows)

    def truncate_tables(self, episode_count, update_count):
        del self.episode_rows[episode_count:]
        return self.recordings[episode_count:]

    def truncate_practice_table(self, episode_count):
        self.practice_rows[:] = [row for row in self.practice_rows if row.episode <= episode_count]

    def save_policy(self, policy):
        self.policy = policy

    def load_policy(self):
        return self.policy

    def save_checkpoint(self, checkpoint):
        self.checkpoint = copy.deepcopy(checkpoint)

    def load_checkpoint(self):
        return copy.deepcopy(self.checkpoint)


class MemoryRunRepository(dict):
    """Implements `RunRepository` as a dict from path to `MemoryRun`."""

    def is_run(self, path):
        return path in self

    def check_vacant(self, path):
        assert path not in self

    def create_run(self, path, settings):
        return nullcontext(self.setdefault(path, MemoryRun(path, settings)))

    def open_run(self, path):
        return nullcontext(self[path])

    def open_reader(self, path):
        return self[path]


class StopTrigger:
    """A `Progress` that requests `stop` at the `call_count`-th update of the bar `task`."""

    def __init__(self, task, call_count):
        self._task, self._remaining_count, self.stop = task, call_count, Stop()

    def show(self, task, *_):
        self._remaining_count -= task == self._task
        if self._remaining_count == 0:
            self.stop.request()


def create_memory_dependencies(backend, runs, agent_factory=RandomSearchAgent):
    return TrainingDependencies(
        runs=runs,
        create_backend=lambda _: backend,
        create_agent_factory=lambda *_: agent_factory,
        load_demonstrations=lambda _: [],
        open_simulation=None,
        calibrator=None,
        open_log=nullcontext,
        record_video=None,
        write_report=lambda run: (run / "curve", run / "report"),
        version="test",
        progress=Session().progress,
        stop=Stop(),
    )
