"""Converts gamepad axes to joint offsets."""

import os
import struct
from contextlib import suppress

import numpy as np

from domain.arrays import Floats
from domain.errors import EpisodeCutError, InputError
from domain.game.joints import ELBOW_ROLL, ELBOW_YAW, PITCH, ROLL, WRIST
from domain.game.scaling import ActionScaling

_EVENT_FORMAT = struct.Struct("IhBB")  # time, value, kind, number: `js_event` of linux/joystick.h
_AXIS_EVENT, _MAX_AXIS_VALUE = 0x02, 32767
_DEAD_ZONE = 0.06
# Axis number to joint and direction, as seen from behind the robot. 0 and 1 are the left stick, 3 and 4 the right.
_AXIS_MAPPING = {0: (ROLL, -1), 1: (PITCH, 1), 3: (WRIST, 1), 4: (ELBOW_ROLL, -1), 6: (ELBOW_YAW, 1)}


class Gamepad:
    """Implements `Steering`. A centred stick maps to the start pose, and full deflection to the range limit."""

    def __init__(self, device: str, scaling: ActionScaling) -> None:
        self._device, self._scaling, self._deflections = device, scaling, np.zeros_like(scaling.start_pose)
        try:
            self._descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            advice = "Plug it in, or name it with --set nao.gamepad=/dev/input/js1"
            raise InputError(f"Cannot open the gamepad {device}: {error.strerror}. {advice}.") from error

    def read_offsets(self) -> Floats:
        self._read_events()
        scaling, deflections = self._scaling, self._deflections
        fractions = np.maximum(np.abs(deflections) - _DEAD_ZONE, 0) / (1 - _DEAD_ZONE)
        offsets: Floats = fractions * (np.where(deflections > 0, scaling.highest, scaling.lowest) - scaling.start_pose)
        return offsets

    def reset_center(self) -> None:
        """Do nothing: the sticks are self-centring."""

    def close(self) -> None:
        os.close(self._descriptor)

    def _read_events(self) -> None:
        try:
            with suppress(BlockingIOError):
                while len(event := os.read(self._descriptor, _EVENT_FORMAT.size)) == _EVENT_FORMAT.size:
                    _, value, event_type, axis_index = _EVENT_FORMAT.unpack(event)
                    if event_type & _AXIS_EVENT and axis_index in _AXIS_MAPPING:
                        joint, direction = _AXIS_MAPPING[axis_index]
                        self._deflections[joint] = direction * max(value / _MAX_AXIS_VALUE, -1)
        except OSError as error:
            raise EpisodeCutError(f"The gamepad {self._device} is disconnected: {error.strerror}.") from error
