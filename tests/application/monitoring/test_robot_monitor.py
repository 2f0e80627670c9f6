from types import SimpleNamespace

import numpy as np
import pytest

from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import HaltCommand
from application.monitoring.robot_monitor import RobotMonitor, SensorSnapshot
from application.settings.schema import Settings


def create_sensor_snapshot(temperature):
    return SensorSnapshot(np.zeros(5), None, {"RWristYaw": temperature})


def create_monitor(channel, get_time=lambda: 0.0):
    hardware = SimpleNamespace(origin="virtual", clock=SimpleNamespace(now=get_time))
    return RobotMonitor(hardware, lambda: create_sensor_snapshot(75), Settings().rules, channel)


@pytest.mark.parametrize("after_episode", [True, False])
def test_pause_is_deferred_to_episode_end_and_stop_is_not(after_episode):
    monitor = create_monitor(channel := JobChannel(lambda _: None))
    monitor.handle_phase("playing")
    channel.handle_command(HaltCommand(after_episode))
    assert channel.stop.requested != after_episode
    monitor.handle_phase("preparing")
    assert channel.stop.requested


def test_cooling_time_is_estimated_only_at_rest_and_adapts_to_observed_rate():
    def get_cooling_seconds(temperature):
        return monitor.create_temperature_event(create_sensor_snapshot(temperature)).cooling_seconds

    time = 0.0
    monitor = create_monitor(JobChannel(lambda _: None), lambda: time)
    assert get_cooling_seconds(75) is None
    monitor.handle_phase("resting")
    assert get_cooling_seconds(75) == pytest.approx(453, abs=1)
    time = 600.0
    assert 453 < get_cooling_seconds(70.5) < 1200  # much slower than the prior rate
    assert get_cooling_seconds(58) is None
