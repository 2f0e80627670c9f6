"""Serves a simulated world as two robots on 127.0.0.1."""

import functools
import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TextIO

import attrs
import numpy as np

from adapters.nao import naoqi
from adapters.nao.clock import WallClock
from adapters.nao.cup_memory import RIG_KEY, serialize_rig
from adapters.nao.virtual import services
from adapters.nao.virtual.camera import Camera
from adapters.nao.virtual.components import SimulationComponents
from adapters.nao.virtual.event_log import EventLog
from adapters.nao.virtual.faults import Faults, parse_fault
from adapters.nao.virtual.learner import VirtualLearner
from adapters.nao.virtual.motion import Motion
from adapters.nao.virtual.relay import HOST, Relay
from adapters.nao.virtual.robot import NAOQI_CROUCH, VirtualRobot
from adapters.nao.virtual.scripted_operator import ScriptedOperator
from adapters.nao.virtual.service import ServiceHost
from adapters.nao.virtual.tasks import TaskScheduler
from application.stop import Stop
from domain.game.legs import PITCH_JOINTS, STANDING
from domain.game.rig import Rig

_CYCLE_TIME = 0.02  # s of real time, as ALMotion's
_VERSIONS = {"learner": "2.1.4.13", "observer": "2.8.7.4"}  # a V5 and a V6


class VirtualNao:
    """The learner starts at rest. The observer starts as after a boot: standing, with Autonomous Life on."""

    def __init__(
        self,
        components: SimulationComponents,
        relays: dict[str, Relay],
        operator_mode: str,
        speed: float,
        log_file: TextIO | None,
        print_line: Callable[[str], None],
    ) -> None:
        world, self._world = components.world, components.world
        self._clock, self._lock = WallClock(speed, start=world.hardware.clock.now()), threading.RLock()
        self.event_log = EventLog(self._clock, log_file, print_line)
        pose = NAOQI_CROUCH | dict(zip(naoqi.ARM_JOINTS, world.truth.get_angles().tolist(), strict=True))
        self._learner = VirtualLearner(self._clock, self.event_log, pose, world, components.control, components.scaling)
        standing_pose = NAOQI_CROUCH | dict(zip(PITCH_JOINTS, np.tile(STANDING, 2).tolist(), strict=True))
        observer = VirtualRobot("observer", self._clock, self.event_log, standing_pose)
        observer.life = "solitary"
        observer.set_stiffness(dict.fromkeys(naoqi.JOINTS, 1.0))
        self._camera = Camera(world.hardware.tracker, components.sim, self._learner, observer, speed, world.truth)
        self._robots, self._relays = {"learner": self._learner, "observer": observer}, relays
        self._rig_json = serialize_rig(Rig(**{key: getattr(components.sim, key) for key in attrs.fields_dict(Rig)}))
        self._tasks = {role: TaskScheduler(self._clock) for role in relays}
        self._faults = {
            role: Faults(robot, relays[role], self._camera, world, components.control)
            for role, robot in self._robots.items()
        }
        self.create_operator = functools.partial(
            ScriptedOperator, operator_mode, components, self._learner, observer, self._clock, self.acquire_lock
        )

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        with self._lock:
            self._learner.synchronize()
            yield

    def serve(
        self, timed_faults: Sequence[tuple[float, str]], announce: Callable[[dict[str, str]], None], stop: Stop
    ) -> None:
        """Serve until `stop` is requested. `timed_faults` are pairs of a delay in s and a fault command."""
        sys.setswitchinterval(0.0005)  # keeps call latency low while the scripted operator plans
        with ExitStack() as stack:
            host = stack.enter_context(closing(ServiceHost(self.acquire_lock)))
            operator = stack.enter_context(closing(self.create_operator()))
            for role, relay in self._relays.items():
                stack.callback(relay.disconnect)
                relay.start(host.serve_robot(role, self.create_services(role, operator)))
            self.advance_robots()
            gc.freeze()  # a full collection would pause both robots
            announce({role: f"{HOST}:{relay.port}" for role, relay in self._relays.items()})
            pending_faults = sorted((self._clock.now() + delay, fault) for delay, fault in timed_faults)
            while not stop.requested:
                time.sleep(_CYCLE_TIME)
                host.check_driver()
                self.advance_robots()
                while pending_faults and pending_faults[0][0] <= self._clock.now():
                    self.inject_fault(pending_faults.pop(0)[1])

    def inject_fault(self, fault: str) -> None:
        with self.acquire_lock():
            parse_fault(fault)(self._faults)
            self.event_log.log_event("fault", fault)

    def get_state(self) -> dict[str, Any]:
        learner = self._learner
        return {
            **{
                role: {"motors_on": any(robot.stiffness.values()), "crouched": robot.is_crouched}
                for role, robot in self._robots.items()
            },
            "arm": [learner.get_measured_angle(joint) for joint in naoqi.ARM_JOINTS],
            "caught": self._world.truth.is_caught(),
            "counts": dict(self.event_log.counts),
        }

    def advance_robots(self) -> None:
        with self.acquire_lock():
            for tasks in self._tasks.values():
                tasks.advance_tasks()
            self._learner.check_violations()

    def create_services(self, role: str, operator: ScriptedOperator) -> dict[str, object]:
        robot, camera = self._robots[role], self._camera if role == "observer" else None
        motion = Motion(robot, self._tasks[role])
        return {
            "ALMotion": motion,
            "ALMemory": services.Memory(robot, {RIG_KEY: self._rig_json} if role == "learner" else {}, camera),
            "ALBattery": services.Battery(robot),
            "ALSystem": services.System(_VERSIONS[role]),
            "ALAutonomousLife": services.Life(robot, motion),
            "ALTextToSpeech": services.Speech(robot, operator.handle_speech, self._tasks[role]),
            **({"ALTracker": services.Tracker(robot, camera)} if camera else {}),
            **({"ALVideoDevice": services.VideoDevice(camera)} if camera else {}),
            naoqi.VIRTUAL_SERVICE: _ControlService(self, self._camera, self._clock.speed),
        }


class _ControlService:
    """The service that only a virtual NAO has. Its attribute names are the method names on the wire."""

    def __init__(self, nao: VirtualNao, camera: Camera, speed: float) -> None:
        self.inject, self.state, self.speed = nao.inject_fault, nao.get_state, lambda: speed
        self.scene = camera.capture_webcam_scene
