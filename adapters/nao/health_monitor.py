"""Monitors a robot's temperatures, battery, tilt, stiffness and head pads."""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from adapters.nao import naoqi
from adapters.nao.clock import WallClock
from adapters.nao.link import Link, RefusedError
from adapters.nao.sampling import Sampler

_SAMPLING_PERIOD, _SLOW_PERIOD = 0.04, 0.5  # s; a tap lasts about 0.1 s
_STIFFNESS_PERIOD = 0.1  # s
FALLEN_TILT = math.radians(35.0)


class HealthMonitor:
    """Implements `HeadPads`. `on_touch` is called on the sampler thread at each new head touch."""

    def __init__(
        self,
        link: Link,
        clock: WallClock,
        on_touch: Callable[[], None],
        find_limp_joint: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._link, self._clock, self._on_touch, self._find_limp_joint = link, clock, on_touch, find_limp_joint
        self._lock = threading.Lock()
        self._touches: dict[str, float] = {}
        self._pressed_pads: set[str] = set()
        self._fast_keys = [*naoqi.PAD_KEYS.values(), *naoqi.TILT_KEYS]
        self._slow_keys = [
            key(joint) for joint in naoqi.JOINTS for key in (naoqi.get_temperature_key, naoqi.get_heat_status_key)
        ]
        self._remove_unknown_keys()
        self._slow_due_time = self._stiffness_due_time = -math.inf
        self._limp_joint: str | None = None
        # A fall event keeps the value True until NAOqi restarts, so only a new timestamp shows a new fall.
        self._initial_fall_stamps = {event: self._read_stamp(event) for event in naoqi.FALL_EVENTS}
        self._is_tilted = self._fall_reflex_fired = False
        self._sample_sensors()
        self._sampler = Sampler(self._sample_sensors, _SAMPLING_PERIOD, clock)

    @property
    def fallen(self) -> bool:
        return self._is_tilted or self._fall_reflex_fired

    def poll_fall_events(self) -> None:
        """Read NAOqi's fall events. With clamped feet, the reflex can fire below `FALLEN_TILT`."""
        for event, initial_stamp in self._initial_fall_stamps.items():
            stamp = self._read_stamp(event)
            if stamp and stamp[0] and stamp != initial_stamp:
                self._fall_reflex_fired = True

    def take_limp_joint(self) -> str | None:
        """Return a joint that was below its stiffness setpoint since the last call."""
        with self._lock:
            joint, self._limp_joint = self._limp_joint, None
        return joint

    def take_touches(self) -> Mapping[str, float]:
        self._sampler.check_failure()
        with self._lock:
            touches, self._touches = self._touches, {}
        return touches

    def close(self) -> None:
        self._sampler.close()

    def _remove_unknown_keys(self) -> None:
        """Drop the optional keys that this robot lacks. For those, getListData returns None or fails entirely."""
        keys = self._fast_keys + self._slow_keys
        values = self._read_optional("getListData", keys) or [self._read_optional("getData", key) for key in keys]
        unknown_keys = {key for key, value in zip(keys, values, strict=True) if value is None}
        for key in (*self._fast_keys, *map(naoqi.get_temperature_key, naoqi.ARM_JOINTS)):
            if key in unknown_keys:
                raise RefusedError(f"The {self._link.address} does not report {key}, so it cannot be monitored.")
        self._slow_keys = [key for key in self._slow_keys if key not in unknown_keys]

    def _sample_sensors(self) -> None:
        values = self._read_values(self._fast_keys)
        pressed = {pad for pad, key in naoqi.PAD_KEYS.items() if values[key] > 0.5}
        newly_pressed, self._pressed_pads = pressed - self._pressed_pads, pressed
        self._is_tilted = any(abs(values[key]) > FALLEN_TILT for key in naoqi.TILT_KEYS)
        if newly_pressed:
            with self._lock:
                self._touches = dict.fromkeys(newly_pressed, self._clock.now()) | self._touches
            self._on_touch()
        limp_joint = None
        if self._clock.now() >= self._stiffness_due_time:
            self._stiffness_due_time, limp_joint = self._clock.now() + _STIFFNESS_PERIOD, self._find_limp_joint()
        # Heat and the fall reflex cut stiffness too. They are read first, so that the error names the cause.
        if self._clock.now() >= self._slow_due_time or (limp_joint and not self._limp_joint):
            self._sample_slow_sensors()
        if limp_joint:
            with self._lock:
                self._limp_joint = limp_joint

    def _sample_slow_sensors(self) -> None:
        self._slow_due_time, values = self._clock.now() + _SLOW_PERIOD, self._read_values(self._slow_keys)
        keys = {joint: naoqi.get_temperature_key(joint) for joint in naoqi.JOINTS}
        self.temperatures = {joint: values[key] for joint, key in keys.items() if key in values}  # °C
        self.weakened = tuple(joint for joint in naoqi.JOINTS if values.get(naoqi.get_heat_status_key(joint), 0) >= 1)
        self.battery: float = self._link.call("ALBattery", "getBatteryCharge") / 100
        self.poll_fall_events()

    def _read_values(self, keys: list[str]) -> dict[str, float]:
        return dict(zip(keys, map(float, self._link.call("ALMemory", "getListData", keys)), strict=True))

    def _read_stamp(self, event: str) -> Any:
        """Return [value, s, µs], or None for an event that has never been raised."""
        return self._read_optional("getTimestamp", event)

    def _read_optional(self, method: str, keys: str | list[str]) -> Any:
        """Return None if ALMemory refuses `keys`, as it does for an unknown one."""
        with suppress(RefusedError):
            return self._link.call("ALMemory", method, keys)
