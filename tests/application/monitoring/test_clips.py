import numpy as np
import pytest

from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import FrameEvent, TemperatureEvent
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.stop import Stop
from entrypoints import wiring


def collect_observations(channel):
    with wiring.open_simulated_game(resolve({"game": {"max_steps": 8}}), Stop(), channel) as (game, _):
        policy = create_random_actor(3, np.random.default_rng(0))
        return [play_episode(game, policy, seed).episode.observations.tolist() for seed in (0, 1)]


def test_clip_capture_does_not_change_episodes():
    events = []
    assert collect_observations(JobChannel(events.append)) == collect_observations(None)
    assert [type(event) for event in events[:2]] == [FrameEvent, TemperatureEvent]
    frames = events[0].frames
    assert frames[-1].time - frames[0].time == pytest.approx(2.5, abs=0.2)  # the lead-in and 8 steps
