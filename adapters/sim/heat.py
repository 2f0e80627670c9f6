"""Thermal model of the joints: heating proportional to squared torque, and exponential cooling."""

import math

import numpy as np

from domain.arrays import Floats
from domain.game.joints import ARM

_COOLING_TIME_CONSTANT = 1150.0  # s; gives a drop of 4.5 °C in two minutes from 70 °C
_HEATING_RATE = 0.8  # °C/s at maximum torque; a full episode of random actions adds 4.5 °C to RShoulderPitch


class Heat:
    def __init__(self, room_temperature: float) -> None:
        self._room_temperature = room_temperature
        self.temperatures: Floats = np.full(len(ARM), room_temperature)  # (5,) °C

    def advance_temperatures(self, seconds: float, seconds_at_full_torque: Floats | float) -> None:
        cooled = self._room_temperature + (self.temperatures - self._room_temperature) * math.exp(
            -seconds / _COOLING_TIME_CONSTANT
        )
        self.temperatures = cooled + _HEATING_RATE * seconds_at_full_torque
