"""Moves the one-time latencies of a new process ahead of the robot's first move."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import numpy as np

from domain.game.ball_detection import compute_rest_positions, is_resting_in_cup
from domain.game.derivation import derive_episode
from domain.game.geometry import create_geometry
from domain.game.recording import Recording, Samples, StepRecord
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.plugin import PluginSettings
from domain.primitives.swing_damping import Swing, SwingDamper
from domain.primitives.trajectory import limit_trajectory


@contextmanager
def warm_up_runtime(rules: Rules) -> Iterator[None]:
    """Load the compiled kernels, and exclude all existing objects from garbage collection within the context."""
    geometry, scaling, times = create_geometry(rules), ActionScaling(rules.game), np.linspace(0.0, 1.0, 30)
    poses = np.tile(scaling.start_pose, (len(times), 1))
    positions = geometry.to_observer(compute_rest_positions(geometry, poses)) + 1e-3 * times[:, None]
    joints, ball_measurements = Samples(times, poses), Samples(times, positions)
    rules = attrs.evolve(rules, plugin=PluginSettings())  # doctor and record run without a plugin's code
    derive_episode(Recording((StepRecord(1.0, joints, ball_measurements),), False, "simulated"), rules)
    is_resting_in_cup(geometry, joints, ball_measurements, rules.model.tracker_latency)
    damping_path = SwingDamper(rules).plan_damping(Swing(np.zeros(4), rules.rig.tether_length, 0.0), poses[0])
    limit_trajectory(damping_path, poses[0], scaling, rules.game.move_time)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
