"""Publishes the robots' state from cached sensor samples, which adds no network traffic."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import attrs
import numpy as np

from application.camera.ports import CameraFeed
from application.game.supervisor import COOLING_MARGIN
from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import CameraViewEvent, ConnectionEvent, FrameEvent, TemperatureEvent
from application.monitoring.phases import Phase, add_phase_callbacks
from domain.arrays import Floats
from domain.game.geometry import create_geometry
from domain.game.rules import Rules
from domain.ports import Hardware, Snapshot

_FRAME_INTERVAL, _FRAMES_PER_TEMPERATURE_EVENT = 0.05, 10  # s
_FRAMES_PER_CAMERA_VIEW = 20
_BALL_FILTER_GAIN = np.array([0.3, 0.9, 0.9])  # exponential smoothing per axis; depth is the noisiest
_PRIOR_TEMPERATURE_DROP, _PRIOR_COOLING_TIME = 4.5, 120.0  # °C and s: typical for a hot joint at rest


@attrs.frozen(eq=False)
class SensorSnapshot:
    angles: Floats  # (5,) rad
    ball_measurement: Floats | None  # (3,) m in the observer's frame
    temperatures: Mapping[str, float]  # °C by joint, of both robots


@contextmanager
def monitor_robots(
    hardware: Hardware, read_sensors: Callable[[], SensorSnapshot], rules: Rules, channel: JobChannel
) -> Iterator[Hardware]:
    monitor, finished = RobotMonitor(hardware, read_sensors, rules, channel), threading.Event()
    thread = threading.Thread(target=monitor.publish_until, args=(finished,), name="robot-monitor", daemon=True)
    channel.send(ConnectionEvent(True))
    thread.start()
    try:
        yield add_phase_callbacks(hardware, monitor.handle_phase)
    finally:
        finished.set()
        thread.join()
        channel.set_playing(False)
        channel.send(ConnectionEvent(False))


def estimate_cooling_time(excess_temperature: float, temperature_drop: float, elapsed_seconds: float) -> float:
    """Return the time in s to cool by `excess_temperature` °C.

    The cooling rate combines the prior with the observed `temperature_drop` in °C over `elapsed_seconds`.
    """
    return (
        excess_temperature
        * (elapsed_seconds + _PRIOR_COOLING_TIME)
        / (max(temperature_drop, 0) + _PRIOR_TEMPERATURE_DROP)
    )


class RobotMonitor:
    def __init__(
        self, hardware: Hardware, read_sensors: Callable[[], SensorSnapshot], rules: Rules, channel: JobChannel
    ) -> None:
        self._hardware, self._read_sensors, self._rules, self._channel = hardware, read_sensors, rules, channel
        self._geometry = create_geometry(rules)
        self._filtered_ball: Floats | None = None
        self._is_playing = False
        self._rest_start: tuple[float, float] | None = None  # time in s, maximum temperature in °C

    def handle_phase(self, phase: Phase) -> None:
        self._is_playing = phase == "playing"
        self._channel.set_playing(self._is_playing)
        max_temperature = max(self._read_sensors().temperatures.values())
        self._rest_start = (self._hardware.clock.now(), max_temperature) if phase == "resting" else None

    def publish_until(self, finished: threading.Event) -> None:
        for frame_index in itertools.takewhile(lambda _: not finished.wait(_FRAME_INTERVAL), itertools.count()):
            sensors = self._read_sensors()
            self._channel.send_frames(
                FrameEvent(self._hardware.origin, self._rules.rig, [self.create_snapshot(sensors)])
            )
            if frame_index % _FRAMES_PER_TEMPERATURE_EVENT == 0:
                self._channel.send(self.create_temperature_event(sensors))
            # Encoding an image would delay the control loop during an episode.
            is_view_due = frame_index % _FRAMES_PER_CAMERA_VIEW == 0 and not self._is_playing
            if is_view_due and isinstance(tracker := self._hardware.tracker, CameraFeed):
                self._channel.send(CameraViewEvent(tracker.draw_view()))

    def create_snapshot(self, sensors: SensorSnapshot) -> Snapshot:
        geometry, tether_length = self._geometry, self._rules.rig.tether_length
        knot, ball_offset = (
            geometry.compute_knot_positions(geometry.compute_cup_poses(sensors.angles[None]))[0],
            np.array([0, 0, -tether_length]),
        )
        if (ball_measurement := sensors.ball_measurement) is not None:
            self._filtered_ball = (
                ball_measurement
                if self._filtered_ball is None
                else self._filtered_ball + _BALL_FILTER_GAIN * (ball_measurement - self._filtered_ball)
            )
            ball_offset = geometry.from_observer(self._filtered_ball) - knot
            ball_offset /= max(float(np.linalg.norm(ball_offset)) / tether_length, 1)
        return Snapshot(self._hardware.clock.now(), sensors.angles, np.array([knot, knot + ball_offset]))

    def create_temperature_event(self, sensors: SensorSnapshot) -> TemperatureEvent:
        safety, max_temperature, cooling_seconds = self._rules.safety, max(sensors.temperatures.values()), None
        excess_temperature, rest_start = max_temperature - safety.start_temperature + COOLING_MARGIN, self._rest_start
        if rest_start and rest_start[1] > safety.start_temperature and excess_temperature > 0:
            elapsed_seconds = self._hardware.clock.now() - rest_start[0]
            cooling_seconds = estimate_cooling_time(
                excess_temperature, rest_start[1] - max_temperature, elapsed_seconds
            )
        limits = (safety.start_temperature, safety.stop_temperature)
        return TemperatureEvent(self._hardware.origin, sensors.temperatures, *limits, cooling_seconds)
