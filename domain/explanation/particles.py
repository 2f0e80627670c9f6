"""Samples the ball's path from a recording, with a particle filter on the simulator's own dynamics.

At 15 Hz the ball moves further than the cup's width between two frames, so no interpolation shows a contact. Each
particle is a simulated ball that rocks, wraps its string and rebounds, and the measurements select among them.
"""

import functools

import attrs
import numpy as np

from domain.arrays import Floats, Indices
from domain.dynamics.contacts import resolve_contacts
from domain.dynamics.flight import BALL_STATE, simulate_flight
from domain.dynamics.kernel import Records, compile_kernel
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import TICK
from domain.explanation.flight import SAMPLE_RATE, ReconstructedFlight
from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import create_geometry
from domain.game.paths import interpolate_path
from domain.game.recording import Recording
from domain.game.rules import Rules

_PARTICLE_COUNT = 128
_PATH_COUNT = 9
_INITIAL_POSITION_STD, _INITIAL_VELOCITY_STD = 0.02, 0.12  # m, m/s
_POSITION_NOISE, _VELOCITY_NOISE, _SPIN_NOISE = 0.008, 0.2, 8.0  # m, m/s and rad/s per √s
_BIAS_STD = (0.03, 0.008, 0.008)  # m along the observer's axes: the prior of a constant measurement error
_MODEL_STD = 0.006  # m: sway, and errors of the geometry
_TETHER_STD = 0.004  # m
_RESTITUTION_RANGE = (0.1, 0.7)
_DEGREES_OF_FREEDOM = 6.0  # of the Student likelihood, which limits the effect of a false detection


def sample_ball_paths(
    recording: Recording, rules: Rules, flight: ReconstructedFlight, start: int, end: int
) -> tuple[Floats, Floats]:
    """Return the cup poses (T, 3, 4) and ball paths (`_PATH_COUNT`, T, 3) in m, `TICK` s apart.

    `start` and `end` are indices into `flight`, which supplies the initial estimate. The result is deterministic.
    """
    geometry, joints, rng = create_geometry(rules), recording.joints, np.random.default_rng(0)
    times = np.arange(flight.times[start], flight.times[end] + TICK, TICK)
    cups = geometry.compute_cup_poses(interpolate_path(joints.times, joints.values, times))
    measurements = drop_stale_samples(recording.ball_measurements)
    ticks = np.rint((measurements.times - rules.model.tracker_latency - times[0]) / TICK).astype(int)
    is_used = (ticks > 0) & (ticks < len(times)) & np.isfinite(measurements.values).all(axis=1)
    worlds, balls = _sample_worlds(rules, rng), _sample_balls(flight, start, rules.rig.tether_length, rng)
    tracker = _TrackerModel(rules, geometry.observer_axes)
    paths, ancestry, previous_tick = np.empty((_PARTICLE_COUNT, len(times), 3)), [], 0
    for tick, position in zip(
        ticks[is_used].tolist(), geometry.from_observer(measurements.values[is_used]), strict=True
    ):
        _add_process_noise(balls, (tick - previous_tick) * TICK, rng)
        _advance_balls(balls, worlds, cups, paths, previous_tick, tick)
        parents = tracker.resample_particles(position, balls["motion"], rng)
        worlds, balls = worlds.take(parents), balls.take(parents)
        ancestry.append((previous_tick, tick, parents))
        previous_tick = tick
    _advance_balls(balls, worlds, cups, paths, previous_tick, len(times) - 1)

    indices = np.linspace(0, _PARTICLE_COUNT - 1, _PATH_COUNT).astype(int)
    sampled_paths = paths[indices]
    for first_tick, last_tick, parents in reversed(ancestry):
        indices = parents[indices]
        sampled_paths[:, first_tick:last_tick] = paths[indices, first_tick:last_tick]
    return cups, sampled_paths


class _TrackerModel:
    """The measurement likelihood. Each particle has a Kalman estimate of the bias of an uncalibrated rig."""

    def __init__(self, rules: Rules, observer_axes: Floats) -> None:
        self._axes, self._jitter = observer_axes, rules.model.tracker_jitter
        self._noise_variances = np.square(rules.model.tracker_noise) + _MODEL_STD**2
        self._biases, self._bias_variances = np.zeros((_PARTICLE_COUNT, 3)), np.square(_BIAS_STD)

    def resample_particles(self, position: Floats, motions: Floats, rng: np.random.Generator) -> Indices:
        """Return the parent (P,) of each new particle, given the measured `position` (3,) and `motions` (P, 6)."""
        variances = self._noise_variances + self._bias_variances
        errors = (position - motions[:, :3]) @ self._axes.T - self._biases
        # Latency jitter adds a rank-one covariance along the velocity, which the Sherman-Morrison formula inverts.
        travels = self._jitter * motions[:, 3:] @ self._axes.T
        determinants = 1 + np.square(travels) @ (1 / variances)
        solutions = (errors - travels * ((errors * travels) @ (1 / variances) / determinants)[:, None]) / variances
        scores = 1 + (errors * solutions).sum(axis=1) / _DEGREES_OF_FREEDOM
        cumulative_weights = np.cumsum(scores ** (-(_DEGREES_OF_FREEDOM + 3) / 2) / np.sqrt(determinants))
        quantiles = (np.arange(_PARTICLE_COUNT) + rng.random()) / _PARTICLE_COUNT
        parents: Indices = cumulative_weights[:-1].searchsorted(quantiles * cumulative_weights[-1])
        self._biases = (self._biases + self._bias_variances * solutions / scores[:, None])[parents]
        self._bias_variances = self._bias_variances * self._noise_variances / variances
        return parents


@functools.lru_cache(maxsize=8)
def _create_world(rules: Rules) -> Records:
    """Return the believed world (1,). It has no velcro, because the ball of a miss was not held."""
    rig = attrs.asdict(attrs.evolve(rules.rig, velcro=False), recurse=False)
    return create_world_parameters([SimSettings(**rig, drag=rules.model.drag, rocking=rules.model.rocking)])


def _sample_worlds(rules: Rules, rng: np.random.Generator) -> Records:
    worlds = _create_world(rules).repeat(_PARTICLE_COUNT)
    worlds["eyelet"] *= rng.random(_PARTICLE_COUNT) < rules.model.rocking_chance
    worlds["tether_length"] += rng.normal(0, _TETHER_STD, _PARTICLE_COUNT)
    worlds["restitution"] = rng.uniform(*_RESTITUTION_RANGE, _PARTICLE_COUNT)
    return worlds


def _sample_balls(flight: ReconstructedFlight, index: int, tether_length: float, rng: np.random.Generator) -> Records:
    """Return balls (P,) on a taut string, near the position and velocity of `flight` at `index`."""
    balls, shape = np.zeros(_PARTICLE_COUNT, BALL_STATE), (_PARTICLE_COUNT, 3)
    directions = rng.normal(flight.knots[index] - flight.balls[index], _INITIAL_POSITION_STD, shape)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    velocities = rng.normal(SAMPLE_RATE * (flight.balls[index + 1] - flight.balls[index]), _INITIAL_VELOCITY_STD, shape)
    balls["motion"] = np.hstack([flight.knots[index] - tether_length * directions, velocities])
    balls["rotation"] = np.hstack([directions, np.cross(velocities, directions) / tether_length])
    return balls


def _add_process_noise(balls: Records, duration: float, rng: np.random.Generator) -> None:
    noise = rng.standard_normal((3, _PARTICLE_COUNT, 3)) * duration**0.5
    balls["motion"][:, :3] += _POSITION_NOISE * noise[0]
    balls["motion"][:, 3:] += _VELOCITY_NOISE * noise[1]
    balls["rotation"][:, 3:] += _SPIN_NOISE * noise[2]


@compile_kernel
def _advance_balls(balls: Records, worlds: Records, cups: Floats, paths: Floats, start: int, end: int) -> None:
    """Advance `balls` (P,) from tick `start` to `end` of `cups` (T, 3, 4), and write their positions to `paths`."""
    segment = cups[: end + 1]
    for index in range(len(balls)):
        ball, world, path = balls[index], worlds[index], paths[index]
        tick = simulate_flight(ball, world, segment, path, start, TICK)
        while tick < end:
            resolve_contacts(ball, world, segment, tick, TICK)
            tick = simulate_flight(ball, world, segment, path, tick + 1, TICK)
