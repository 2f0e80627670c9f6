"""A simulated rig that differs from the default `[rig]` and `[model]` in every fitted parameter."""

import functools
from contextlib import closing

import attrs
import numpy as np

from adapters.sim.teacher import SimTeacher
from adapters.sim.world import SimWorld
from application.calibration.fit import calibrate
from application.calibration.probe import probe
from application.game.simulated import SimulatedGame
from application.record import record_demonstrations
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.stop import Stop
from domain.game.scaling import ActionScaling
from tests.support.experiments import NULL_PROGRESS

GROUND_TRUTH = {
    "string_length": 0.185,
    "cup_base": [0.073, -0.015, 0.017],
    "cup_axis": [0.0, 1.0, -0.04],
    "observer_distance": 1.02,
    "observer_offset": -0.015,
    "observer_height": 0.01,
    "observer_yaw_deg": 3.0,
    "observer_pitch_deg": -2.0,
    "observer_roll_deg": 2.0,
    "drag": 0.15,
    "servo_lag": 0.02,
    "command_delay": [0.02, 0.05],
    "read_time": [0.02, 0.05],
    "tracker_latency": [0.07, 0.12],
    "tracker_noise": [0.015, 0.005, 0.003],
    "tracker_dropout": 0.1,
    "joint_play_deg": [0.5, 1.6, 0.7, 0.4, 1.5],
    "motor_torque": 0.8,
    "motor_speed": 0.85,
    "camera_rate": 24,
    "camera_width": 0,
    "range_bias": 0.04,
    "blur_loss": 0.4,
}


class SimulatedRig:
    def __init__(self, **changes):
        self.settings = resolve({"sim": {**GROUND_TRUTH, **changes}})

    def open_world(self):
        return closing(SimWorld(self.settings.sim, ActionScaling(self.settings.game).start_pose, 1))

    def record_probes(self, count):
        with self.open_world() as world:
            return [probe(world.hardware, self.settings.rules, Stop(), seed)[0] for seed in range(count)]

    def record_demonstrations(self, count):
        settings = self.settings
        with self.open_world() as world:
            teacher = SimTeacher(world, settings.sim, ActionScaling(settings.game), 1)
            return list(record_demonstrations(world.hardware, teacher, settings.rules, count, NULL_PROGRESS, Stop()))

    def play_random_episodes(self, rules, seeds, max_steps=6):
        rules = attrs.evolve(rules, game=attrs.evolve(rules.game, max_steps=max_steps))
        with self.open_world() as world:
            game = SimulatedGame(world, rules, Stop())
            return [
                play_episode(game, create_random_actor(3, np.random.default_rng(seed)), seed).recording
                for seed in seeds
            ]

    def calibrate(self, recordings, **options):
        return calibrate(recordings, self.settings.rig, self.settings.model, self.settings.game, **options)


@functools.cache
def get_probes():
    """Return two probes of the default `SimulatedRig`, recorded once per process."""
    return SimulatedRig().record_probes(2)


@functools.cache
def get_demonstrations():
    """Return three demonstrations of the default `SimulatedRig`, recorded once per process."""
    return SimulatedRig().record_demonstrations(3)


@functools.cache
def get_short_string_probe():
    """Return a probe with a string of 165 mm instead of 185 mm."""
    return SimulatedRig(string_length=0.165).record_probes(1)[0]
