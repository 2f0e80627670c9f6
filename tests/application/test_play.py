from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from application.play import FRAME_RATE, PolicyPlayer
from application.settings.layers import resolve
from application.stop import Stop
from domain.episode import Step
from domain.gym_trajectory import GymTrajectory
from entrypoints.jobs.session import Session

RUN, VIDEO = Path("run"), Path("video.mp4")
STEP_COUNT = 3


class FakeClock:
    time = 0.0

    def now(self):
        return self.time

    def wait_until(self, time):
        self.time = max(self.time, time)


class FakeSimulation:
    """An environment and its world, whose frames are (seed, step). Seeds from `first_success` on succeed."""

    def __init__(self, first_success):
        self.hardware, self.first_success, self.callback = SimpleNamespace(clock=FakeClock()), first_success, None

    def set_frame_callback(self, frame_rate, callback):
        self.callback = callback

    def reset(self, seed):
        self.frame = (seed, 0)
        return np.zeros(1)

    def step(self, action):
        self.frame = (self.frame[0], self.frame[1] + 1)
        if self.callback:
            self.callback(self.frame)
        return Step(action, np.zeros(1), 0.0, False, self.frame[1] == STEP_COUNT)

    def finish_episode(self):
        return GymTrajectory(None, None, None, False, True, success=self.frame[0] >= self.first_success)


class InMemoryPlayback:
    """Implements `PlaybackSource`, `VideoWriter` and `Window`. The window closes after `max_shown` frames."""

    def __init__(self, table=None, first_success=1, max_shown=100):
        self.simulation, self.max_shown = FakeSimulation(first_success), max_shown
        self.shown, self.videos, self.clock = [], {}, FakeClock()
        loaded = (lambda observation: observation, resolve(table or {}))
        self.player = PolicyPlayer(lambda run: loaded, self, self, self.clock, Session().progress, Stop())

    def open_game(self, settings, stop):
        return nullcontext((self.simulation, self.simulation))

    def open_task(self, env_id, stop, *, window):
        screen = SimpleNamespace(is_open=True, frame_rate=50, render_frame=lambda: self.simulation.frame)
        return nullcontext((self.simulation, screen))

    def open_window(self, settings):
        return nullcontext(self)

    def open_camera(self, settings):
        return nullcontext(SimpleNamespace(render_frame=lambda snapshot: snapshot))

    @property
    def is_open(self):
        return len(self.shown) < self.max_shown

    def show(self, snapshot):
        self.shown.append(self.clock.now())

    def check_path(self, path):
        """Accept every path."""

    def write_images(self, path, images, frame_rate):
        self.videos[path] = (list(images), frame_rate)


def test_video_concatenates_episodes_in_seed_order():
    playback = InMemoryPlayback()
    assert playback.player.play_policy(RUN, range(2), VIDEO) == [False, True]
    assert playback.videos == {VIDEO: ([(seed, step) for seed in (0, 1) for step in (1, 2, 3)], FRAME_RATE)}


def test_window_is_paced_at_frame_rate_and_closing_it_ends_playback():
    playback = InMemoryPlayback(max_shown=STEP_COUNT + 1)
    assert playback.player.play_policy(RUN, range(5), None) == [False]
    assert playback.shown[:STEP_COUNT] == pytest.approx(np.arange(STEP_COUNT) / FRAME_RATE)


def test_task_video_is_subsampled_to_at_most_30_hz():
    playback = InMemoryPlayback({"env": "Task-v0"})
    assert playback.player.play_policy(RUN, [1], VIDEO) == [True]
    assert playback.videos == {VIDEO: ([(1, 0), (1, 2), (1, 3)], 25)}


def test_catch_video_contains_only_first_catch():
    playback = InMemoryPlayback(first_success=19)
    assert playback.player.record_catch_video(RUN, VIDEO) == VIDEO
    assert playback.videos[VIDEO][0] == [(19, 1), (19, 2), (19, 3)]


def test_catch_video_is_not_written_after_20_misses():
    playback = InMemoryPlayback(first_success=20)
    assert (playback.player.record_catch_video(RUN, VIDEO), playback.videos) == (None, {})
