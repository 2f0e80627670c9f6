"""Fault injection. A fault command is a line of text, such as `hot 78` or `observer freeze 5`."""

import inspect
import math
from collections.abc import Callable, Mapping

import attrs
import numpy as np

from adapters.nao import naoqi
from adapters.nao.virtual.camera import Camera
from adapters.nao.virtual.relay import Relay
from adapters.nao.virtual.robot import NAOQI_CROUCH_LEGS, VirtualRobot
from domain.errors import InputError
from domain.ports import SimulatorControl, World

_TAP_DURATION = 0.15  # s
_RESET_TEMPERATURE = 40.0  # °C
_CLAMPED_FALL_TILT = math.radians(15.0)
_PARAMETER_CHOICES = {"joint": naoqi.JOINTS, "arm_joint": naoqi.ARM_JOINTS, "pad": naoqi.PAD_KEYS}


@attrs.frozen
class Faults:
    """Injects faults into one robot. `_COMMANDS` maps the command names to the methods."""

    _robot: VirtualRobot
    _relay: Relay
    _camera: Camera
    _world: World
    _control: SimulatorControl

    def overheat_joint(self, celsius: float = 78.0, joint: str = "RShoulderPitch") -> None:
        self._robot.set_temperature(joint, celsius)

    def drain_battery(self, percent: float = 8.0) -> None:
        self._robot.battery = round(percent)

    def topple_robot(self) -> None:
        self._robot.trigger_fall_reflex(math.pi / 2)

    def trigger_fall_reflex(self) -> None:
        """Simulate a fall that clamped feet stop at a small tilt."""
        self._robot.trigger_fall_reflex(_CLAMPED_FALL_TILT)

    def disable_joint(self, joint: str = "RShoulderRoll") -> None:
        self._robot.disabled_joints.add(joint)
        self._robot.set_stiffness({joint: 0.0})

    def set_dead_bands(self, arm_degrees: float = 3.0, leg_degrees: float = 5.0) -> None:
        self._robot.dead_bands |= dict.fromkeys(naoqi.ARM_JOINTS, math.radians(abs(arm_degrees)))
        self._robot.dead_bands |= dict.fromkeys(naoqi.LEG_JOINTS, math.radians(abs(leg_degrees)))

    def splay_feet(self) -> None:
        """Put limp legs in NAOqi's crouch, as a shutdown leaves them."""
        self._robot.set_limp_angles(NAOQI_CROUCH_LEGS)

    def touch_pad(self, pad: str = "middle") -> None:
        self._robot.pads[pad] = _TAP_DURATION

    def enable_life(self) -> None:
        self._robot.life = "solitary"

    def freeze_link(self, seconds: float = 10.0) -> None:
        self._relay.freeze_traffic(seconds)

    def set_latency(self, seconds: float = 0.02) -> None:
        self._relay.latency = abs(seconds) / 2

    def drop_connections(self) -> None:
        self._relay.schedule_disconnect()

    def block_joint(self, arm_joint: str = "RShoulderRoll") -> None:
        self._control.block_joints([naoqi.ARM_JOINTS.index(arm_joint)])

    def jam_ball(self) -> None:
        self._control.jam_ball()

    def put_ball_in_cup(self) -> None:
        self._control.put_ball_in_cup()

    def free_ball(self) -> None:
        self._world.hardware.operator.free_ball()

    def hide_ball(self) -> None:
        self._camera.mode = "blind"

    def repeat_detection(self) -> None:
        self._camera.mode = "stale"

    def remove_image_noise(self) -> None:
        self._camera.mode = "still"

    def show_decoy(self) -> None:
        self._camera.mode = "decoy"

    def displace_observer(self, forward: float, left: float = 0.0, up: float = 0.0) -> None:
        self._camera.displacement = self._camera.displacement + np.array([forward, left, up])

    def clear_faults(self) -> None:
        self._robot.battery, self._robot.tilt, self._camera.mode = 100, 0.0, "clear"
        self._robot.pads.clear()
        self._robot.disabled_joints.clear()
        self.set_dead_bands(0.0, 0.0)
        self._relay.latency, self._relay.freeze_interval = 0.0, (0.0, 0.0)
        self._control.block_joints([])
        for joint in naoqi.JOINTS:
            self._robot.set_temperature(joint, min(self._robot.get_temperature(joint), _RESET_TEMPERATURE))


# The keys are user-facing: `virtual-nao --fault` and `--inject`.
_COMMANDS: dict[str, Callable[..., None]] = {
    "hot": Faults.overheat_joint,
    "flat": Faults.drain_battery,
    "fall": Faults.topple_robot,
    "reflex": Faults.trigger_fall_reflex,
    "limp": Faults.disable_joint,
    "deadband": Faults.set_dead_bands,
    "splay": Faults.splay_feet,
    "touch": Faults.touch_pad,
    "life": Faults.enable_life,
    "freeze": Faults.freeze_link,
    "lag": Faults.set_latency,
    "drop": Faults.drop_connections,
    "block": Faults.block_joint,
    "jam": Faults.jam_ball,
    "catch": Faults.put_ball_in_cup,
    "free": Faults.free_ball,
    "blind": Faults.hide_ball,
    "stale": Faults.repeat_detection,
    "still": Faults.remove_image_noise,
    "decoy": Faults.show_decoy,
    "nudge": Faults.displace_observer,
    "mend": Faults.clear_faults,
}


def parse_fault(text: str) -> Callable[[Mapping[str, Faults]], None]:
    """Return a function that injects the fault, given each role's `Faults`. The default role is the learner."""
    words = text.split()
    role = words.pop(0) if words and words[0] in ("learner", "observer") else "learner"
    if not words or words[0] not in _COMMANDS:
        raise InputError(f"There is no fault {text!r:.60}. The faults are: {', '.join(_COMMANDS)}.")
    name, *arguments = words
    parameters = list(inspect.signature(_COMMANDS[name]).parameters.values())[1:]
    usage = " ".join(
        f"[{parameter.name}]" if parameter.default is not parameter.empty else parameter.name
        for parameter in parameters
    )
    try:
        if (
            not sum(parameter.default is parameter.empty for parameter in parameters)
            <= len(arguments)
            <= len(parameters)
        ):
            raise ValueError(text)
        values = [_parse_argument(parameter.name, word) for parameter, word in zip(parameters, arguments, strict=False)]
    except ValueError as error:
        raise InputError(f"Cannot parse the fault {text!r:.60}. Usage: {name} {usage}".strip()) from error
    return lambda faults: _COMMANDS[name](faults[role], *values)


def _parse_argument(parameter: str, word: str) -> str | float:
    if parameter in _PARAMETER_CHOICES and word in _PARAMETER_CHOICES[parameter]:
        return word
    if parameter in _PARAMETER_CHOICES or not math.isfinite(float(word)):
        raise ValueError(word)
    return float(word)
