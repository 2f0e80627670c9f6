from contextlib import contextmanager, nullcontext

import numpy as np
import pytest

from adapters.gym.as_task import EnvironmentTask
from application.robot_operation.recorded_game import RecordedRobotGame
from application.rollout import play_episode
from application.settings.layers import resolve
from domain.errors import EpisodeCutError, InputError
from domain.game.safety import BodyStatus
from tests.support.backend_fakes import ConstantPolicy, FakeBackend, FakeRobot

SETTINGS = resolve({"game": {"max_steps": 3}})
ACTION = np.zeros(3, np.float32)


class InMemorySetup(FakeBackend):
    """A backend that rests its robot on exit, an episode sink, and the game on them."""

    def __init__(self, episode_limit=10):
        super().__init__(FakeRobot(SETTINGS))
        self.recordings, self.statuses = [], []
        self.append_episode = self.recordings.append
        self.robot.status = lambda: self.statuses.pop() if self.statuses else BodyStatus({"RWristYaw": 30.0})
        self.game = RecordedRobotGame(SETTINGS, self, lambda _origin: nullcontext(self), episode_limit)
        self.task = EnvironmentTask(self.game, {}, is_physical=True)

    @contextmanager
    def open_hardware(self, settings, stop):
        self.connection_count += 1
        try:
            yield self.robot.hardware, None
        finally:
            self.robot.rest()

    def list_outcomes(self):
        return [(len(self.game.derive_episode(recording)), recording.cut) for recording in self.recordings]


def test_episodes_are_recorded_until_the_limit_rests_the_robot():
    setup = InMemorySetup(episode_limit=2)
    assert setup.connection_count == 0
    for seed in range(2):
        play_episode(setup.game, ConstantPolicy(), seed)
    assert setup.robot.messages[0].startswith("At most 2 episodes")
    with pytest.raises(InputError, match="max_robot_episodes"):
        setup.game.reset(0)
    assert (setup.list_outcomes(), setup.robot.stiffness, setup.connection_count) == ([(3, False)] * 2, 0, 1)


def test_unfinished_episodes_are_recorded_as_cut():
    setup = InMemorySetup()
    for step_count in (1, 0, 2):
        setup.task.reset()
        for _ in range(step_count):
            assert setup.task.step(ACTION)[4]["executed_action"] == pytest.approx(ACTION, abs=1e-4)
    setup.game.close()
    assert (setup.list_outcomes(), setup.robot.stiffness) == ([(1, True), (2, True)], 0)
    with pytest.raises(InputError, match="Call reset"):
        setup.task.step(ACTION)


def test_overheating_truncates_and_the_next_reset_cools():
    setup = InMemorySetup()
    setup.task.reset()
    setup.task.step(ACTION)
    setup.statuses += [BodyStatus({"RWristYaw": 90.0})] * 2
    *_, is_truncated, info = setup.task.step(ACTION)
    setup.task.reset()
    assert (is_truncated, "90 °C" in info["cut"], "Resting until" in setup.robot.messages[-1]) == (True, True, True)
    assert (setup.list_outcomes(), setup.connection_count) == ([(1, True)], 1)


def test_other_safety_stop_rests_the_robot_and_is_raised():
    setup = InMemorySetup()
    setup.task.reset()
    setup.task.step(ACTION)
    setup.statuses.append(BodyStatus({"RWristYaw": 30.0}, blocked="RWristYaw"))
    with pytest.raises(EpisodeCutError, match="blocked"):
        setup.task.step(ACTION)
    assert (setup.list_outcomes(), setup.robot.stiffness) == ([(1, True)], 0)
    setup.task.reset()
    assert setup.connection_count == 2


@pytest.mark.parametrize("action", [[0, 0], [0, np.nan, 0], [0, np.inf, 0]])
def test_invalid_action_does_not_move_the_arm(action):
    setup = InMemorySetup()
    setup.task.reset()
    angles = setup.robot.angles
    with pytest.raises(InputError, match="3 finite numbers"):
        setup.task.step(action)
    assert setup.robot.angles is angles
