"""Any task with bounded continuous actions trains, records, renders and exports."""

import random
import shlex
import sys
from pathlib import Path

import gymnasium
import imageio.v3 as imageio
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, OneOf, Tuple

from adapters.gym.environment import GymEnvironment
from adapters.gym.tasks import open_task
from adapters.storage.episode_files import read_episodes
from application.rollout import create_random_actor, play_episode
from application.stop import Stop
from entrypoints.wiring import datasets
from tests.support.gym_tasks import LANDER_IDS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Gymnasium warns about the reused buffers

ENV = "--env=Probe-v0"
TIME_LIMIT = 4
UNIT_BOX = Box(-1, 1, (2,))


class ProbeTask(gymnasium.Env):
    """Returns seeded samples, overwrites its frame, `info`, observation and action, and logs the true values."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, observations=UNIT_BOX, actions=UNIT_BOX, frame=None, info=None, scalar=float, render_mode=None):
        self.observation_space, self.action_space, self.render_mode = observations, actions, render_mode
        self.frame = np.zeros((8, 8, 3), np.uint8) if frame is None else frame
        self.extra_info, self.convert_scalar, self.info, self.buffer = info or {}, scalar, {}, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        ProbeTask.observations, ProbeTask.actions = [], []
        self.info.clear()
        return self.get_observation(), self.info

    def step(self, action):
        assert action in self.action_space
        self.actions.append(action.flatten())
        action[...] = 0
        self.info.update(self.extra_info)
        is_last = len(self.actions) == TIME_LIMIT
        return self.get_observation(), self.convert_scalar(1), np.bool_(is_last), np.False_, self.info

    def get_observation(self):
        sample = self.observation_space.sample()
        self.observations.append(spaces.flatten(self.observation_space, sample))
        if not isinstance(sample, np.ndarray):
            return sample
        self.buffer = sample if self.buffer is None else self.buffer
        self.buffer[...] = sample
        return self.buffer

    def render(self):
        self.frame[...] = 51 * len(self.actions) / (255 if self.frame.dtype.kind == "f" else 1)
        return self.frame


@pytest.fixture
def register_probe(monkeypatch):
    def register_task(entry_point):
        monkeypatch.setitem(
            gymnasium.registry, "Probe-v0", EnvSpec("Probe-v0", entry_point, max_episode_steps=TIME_LIMIT)
        )

    return register_task


TASKS = {
    "float64": {
        "observations": Box(-9, 9, (2, 1, 1), np.float64),
        "actions": Box(-0.1, 0.1, (2, 2), np.float64),
        "frame": np.zeros((8, 8, 3), np.int64),
        "info": {"success": np.True_},
        "scalar": np.float32,
    },
    "float16": {
        "observations": Box(0, 255, (4, 4), np.uint8),
        "actions": Box(0.1, 0.7, (), np.float16),
        "frame": np.zeros((9, 7, 3), np.float32),
        "info": {"is_success": np.ones(1), "episode": object()},
        "scalar": lambda value: np.full(1, value),
    },
    "offset-and-fixed-bounds": {
        "observations": Dict(z=Tuple([Discrete(3, start=1), UNIT_BOX]), b=MultiBinary(2), a=MultiDiscrete([2, 3])),
        "actions": Box(np.float32([299.5, 2]), np.float32([300.5, 2])),
        "frame": np.zeros((8, 8, 4), np.uint8),
        "info": {"is_success": np.array([True, False]), "success": 1.0},
    },
    "discrete": {"observations": Discrete(4), "frame": np.zeros((8, 8), np.uint8), "info": {"is_success": True}},
    "one-of": {"observations": OneOf([UNIT_BOX, Box(0, 1, (1,))]), "info": {"success": True}},
}


@pytest.mark.parametrize("name", TASKS)
def test_task_trains_records_renders_and_exports(naocup, train, register_probe, name):
    register_probe(lambda render_mode=None: ProbeTask(**TASKS[name], render_mode=render_mode))
    gymnasium.registry["Probe-v0"].entry_point.metadata = ProbeTask.metadata
    assert train(ENV, "--run=run", "--episodes=3", "training.random_steps=4", "training.updates_per_step=2")[0] == 0
    assert naocup("evaluate", "run", "--episodes=1", "--json")[1]["success_rate"] == 1

    assert naocup("record", "--from=run", "--episodes=1", "--out=demos.csv")[0] == 0
    (recorded,) = read_episodes(Path("demos.csv"))
    np.testing.assert_array_equal(recorded.observations, np.float32(ProbeTask.observations))
    np.testing.assert_array_equal(recorded.actions, np.float32(ProbeTask.actions))

    assert naocup("play", "run", "--video=video.gif")[0] == 0
    assert imageio.imread("video.gif", mode="RGB")[:, 0, 0, 0].tolist() == [0, 51, 102, 153, 204]
    pytest.importorskip("onnx")
    assert naocup("export", "run", "--out=policy.onnx", "--json")[1]["largest_difference"] < 2e-4

    minari = pytest.importorskip("minari")
    summary = naocup("demos", "demos.csv", ENV, "--out=probe-v0", "--json")[1]
    assert (summary["end_states"], summary["time_outs"]) == (1, 0)  # it terminates exactly at the time limit
    assert "no env_spec" in summary["assumptions"][-1]
    dataset, task = minari.MinariDataset("probe-v0/data"), ProbeTask(**TASKS[name])
    assert (dataset.env_spec, dataset.action_space) == (None, task.action_space)
    assert name == "one-of" or dataset.observation_space == task.observation_space
    assert naocup("demos", "probe-v0", ENV, "--out=copy.csv")[0] == 0
    assert Path("copy.csv").read_text() == Path("demos.csv").read_text()


def test_saturated_action_stays_within_float64_bounds(register_probe):
    register_probe(lambda: ProbeTask(actions=Box(-0.1, 0.1, (2,), np.float64)))
    play_episode(GymEnvironment(open_task("Probe-v0"), Stop()), lambda _: np.float32([-1, 1]), 0)
    assert ProbeTask.actions[0].tolist() == [-0.1, 0.1]


@pytest.mark.parametrize("value", ["no", 0.3, [True], {"left": True}, None])
def test_non_boolean_success_gives_no_verdict(register_probe, value):
    register_probe(lambda: ProbeTask(info={"success": value, "is_success": value}))
    environment = GymEnvironment(open_task("Probe-v0"), Stop())
    assert not play_episode(environment, create_random_actor(2, np.random.default_rng(0)), 0).judged


def test_global_generators_follow_the_seed_and_are_restored(register_probe):
    class GlobalRandomTask(ProbeTask):
        def get_observation(self):
            return np.float32([np.random.random(), random.random()])  # noqa: NPY002

    register_probe(GlobalRandomTask)
    environment, state = GymEnvironment(open_task("Probe-v0"), Stop()), random.getstate()
    first, other, repeated = (
        play_episode(environment, lambda _: np.zeros(2, np.float32), seed).episode.observations
        for seed in (2**40, 1, 2**40)
    )
    np.testing.assert_array_equal(first, repeated)
    assert (first != other).all()
    assert random.getstate() == state


@pytest.mark.parametrize("ignores_seed", [True, False])
def test_task_that_ignores_its_seed_logs_a_warning(train, register_probe, ignores_seed):
    class UnseededTask(ProbeTask):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=None if ignores_seed else seed)

    register_probe(UnseededTask)
    assert ("ignores its seed" in train(ENV, "--run=run", "--episodes=1")[2]) == ignores_seed


def raise_value_error():
    raise ValueError("size must be positive")


@pytest.mark.parametrize(
    ("entry_point", "message"),
    [(lambda size: ProbeTask(), "kwargs={...}"), (raise_value_error, "cannot start: size must be positive")],
)
def test_constructor_error_is_reported_as_invalid_input(train, register_probe, entry_point, message):
    register_probe(entry_point)
    status, _, errors = train(ENV)
    assert (status, message in errors) == (2, True), errors


def test_module_in_working_directory_trains_and_its_hint_runs(naocup, register_probe, monkeypatch):
    register_probe(ProbeTask)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    Path("local_probe_task.py").touch()
    status, output, _ = naocup("train", "--env=local_probe_task:Probe-v0", "--episodes=1", "--set=learner.hidden=[8]")
    assert status == 0
    del sys.modules["local_probe_task"]
    assert naocup(*shlex.split(output.rpartition("naocup ")[2]), "--episodes=1")[0] == 0
    del sys.modules["local_probe_task"]


@pytest.mark.parametrize(
    "env_id",
    [
        *LANDER_IDS,
        "SwingUp-v0",
        "TBall-v0",
        "ThreeJointArm-v0",
        "entrypoints.gym:NaoBallInCup-v0",
    ],
)
def test_minari_dataset_recovers_its_environment(tmp_path, env_id):
    minari = pytest.importorskip("minari")
    with open_task(env_id) as task:
        environment = GymEnvironment(task, Stop())
        environment.reset(3)
        for _ in range(2):
            environment.step(np.full(environment.action_size, 0.1, np.float32))
        datasets.write_minari(tmp_path / "task-v0", [environment.finish_episode()], env_id)
    dataset = minari.MinariDataset(tmp_path / "task-v0/data")
    with dataset.recover_environment() as recovered:
        assert recovered.observation_space == dataset.observation_space
        recovered.reset(seed=3)
        observation, reward, *_ = recovered.step(dataset[0].actions[0])
    np.testing.assert_allclose([*observation, reward], [*dataset[0].observations[1], dataset[0].rewards[0]], atol=1e-5)
