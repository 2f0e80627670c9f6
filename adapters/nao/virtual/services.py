"""The other NAOqi services, limited to the methods that naocup calls, under NAOqi's names in snake case."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

from adapters.nao import naoqi
from adapters.nao.detection import BOTTOM_CAMERA, DETECTION_KEY, TOP_CAMERA
from adapters.nao.virtual.camera import Camera
from adapters.nao.virtual.motion import Motion
from adapters.nao.virtual.robot import VirtualRobot
from adapters.nao.virtual.tasks import TaskScheduler

_LOUDSPEAKER = ("loudspeaker",)  # the resource that a sentence holds
_CHARACTERS_PER_SECOND = 15.0


class Memory:
    def __init__(self, robot: VirtualRobot, inserted_values: dict[str, Any], camera: Camera | None) -> None:
        self._robot, self._inserted_values, self._camera = robot, inserted_values, camera
        self._readers: dict[str, Callable[[], float]] = {
            **{
                naoqi.get_temperature_key(joint): functools.partial(robot.get_temperature, joint)
                for joint in naoqi.JOINTS
            },
            **{
                naoqi.get_heat_status_key(joint): functools.partial(robot.get_heat_status, joint)
                for joint in naoqi.JOINTS
            },
            **{key: functools.partial(robot.poll_pad, pad) for pad, key in naoqi.PAD_KEYS.items()},
            naoqi.TILT_KEYS[0]: lambda: 0.0,
            naoqi.TILT_KEYS[1]: lambda: robot.tilt,
        }

    def insert_data(self, key: str, value: Any) -> None:
        self._inserted_values[key] = value

    def get_data(self, key: str) -> Any:
        if key in (stored_values := self._get_stored_values()):
            return stored_values[key]
        if key not in self._readers:
            raise RuntimeError(f"ALMemory::getData: data not found: {key}")
        return float(round(self._readers[key](), 2))

    def get_list_data(self, keys: list[str]) -> list[Any]:
        stored_values = self._get_stored_values()
        return [self.get_data(key) if key in self._readers else stored_values.get(key) for key in keys]

    def get_data_list(self, substring: str) -> list[str]:
        return [key for key in (*self._get_stored_values(), *self._readers) if substring in key]

    def get_timestamp(self, key: str) -> list[Any]:
        """Return [value, s, µs] of the event `key`."""
        if key not in self._robot.event_times:
            raise RuntimeError(f"ALMemory::getTimestamp: data not found: {key}")
        return [True, *divmod(round(1e6 * self._robot.event_times[key]), 1_000_000)]

    def _get_stored_values(self) -> dict[str, Any]:
        """Return the values by key. An event's key does not exist until the event is first raised."""
        detection = self._camera.get_detection() if self._camera else None
        return self._inserted_values | ({DETECTION_KEY: detection} if detection else {})


class Battery:
    def __init__(self, robot: VirtualRobot) -> None:
        self._robot = robot

    def get_battery_charge(self) -> int:
        return self._robot.battery


class System:
    def __init__(self, version: str) -> None:
        self._version = version

    def system_version(self) -> str:
        return self._version


class Life:
    def __init__(self, robot: VirtualRobot, motion: Motion) -> None:
        self._robot, self._motion = robot, motion

    def get_state(self) -> str:
        return self._robot.life

    def set_state(self, state: str) -> Any:
        previous_state, self._robot.life = self._robot.life, state
        return self._motion.rest() if state == "disabled" != previous_state else None


class Speech:
    """Sentences are queued. Each logs "said" when it starts, and "interrupted" if `stop_all` cancels it."""

    def __init__(self, robot: VirtualRobot, on_speech: Callable[[str], None], tasks: TaskScheduler) -> None:
        self._robot, self._on_speech, self._tasks = robot, on_speech, tasks
        self._pending_sentences: deque[str] = deque()

    def say(self, text: str) -> Any:
        def start_sentence() -> None:
            self._robot.event_log.log_event("said", text)
            self._on_speech(text)

        def finish_sentence() -> None:
            self._pending_sentences.popleft()

        self._pending_sentences.append(text)
        return self._tasks.add_task(_LOUDSPEAKER, len(text) / _CHARACTERS_PER_SECOND, start_sentence, finish_sentence)

    def stop_all(self) -> None:
        self._tasks.advance_tasks()
        self._tasks.kill_tasks(_LOUDSPEAKER)
        while self._pending_sentences:
            self._robot.event_log.log_event("interrupted", self._pending_sentences.popleft())


class VideoDevice:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def set_active_camera(self, camera_id: int) -> bool:
        if camera_id not in (TOP_CAMERA, BOTTOM_CAMERA):
            return False
        self._camera.synchronize()
        self._camera.active_id = camera_id
        return True


class Tracker:
    def __init__(self, robot: VirtualRobot, camera: Camera) -> None:
        self._robot, self._camera = robot, camera

    def register_target(self, target: str, diameter: float) -> None:
        if target != "RedBall":
            raise RuntimeError("The virtual NAO tracks only RedBall.")
        self._camera.diameter = diameter

    def unregister_all_targets(self) -> None:
        self._camera.diameter, self._camera.is_tracking = None, False

    def track(self, target: str) -> None:
        if self._camera.diameter is None:
            raise RuntimeError(f"ALTracker::track: {target} is not registered")
        if any(map(self._robot.is_driven, naoqi.HEAD_JOINTS)):
            self._robot.event_log.log_event(
                "violation", "the observer tracks with a stiff head, which would follow the ball"
            )
        self._camera.is_tracking = True

    def stop_tracker(self) -> None:
        self._camera.is_tracking = False

    def set_mode(self, mode: str) -> None:
        self._report_violation_if(mode != "Head", f"the tracker's mode {mode}")

    def set_effector(self, effector: str) -> None:
        self._report_violation_if(effector != "None", f"following the ball with {effector}")

    def toggle_search(self, enabled: bool) -> None:
        self._report_violation_if(enabled, "searching for the ball")

    def is_new_target_detected(self) -> bool:
        self._camera.synchronize()
        return self._camera.poll_new_target()

    def is_target_lost(self) -> bool:
        self._camera.synchronize()
        return self._camera.is_target_lost

    def get_target_position(self, frame: int) -> list[float]:
        if frame != naoqi.FRAME_ROBOT:
            raise RuntimeError("The virtual NAO tracks only in FRAME_ROBOT.")
        self._camera.synchronize()
        return self._camera.get_position()

    def _report_violation_if(self, condition: bool, description: str) -> None:
        if condition:
            self._robot.event_log.log_event("violation", f"{description} would move the observer")
