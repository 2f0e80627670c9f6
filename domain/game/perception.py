"""Estimates the game state at the time of the next command from raw sensor samples, for a batch of games."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats, Indices
from domain.dynamics.flight import get_knot_position
from domain.dynamics.kernel import Record, Records, compile_allocating_kernel, compile_kernel
from domain.dynamics.parameters import create_records
from domain.dynamics.pendulum import GRAVITY, simulate_swing
from domain.dynamics.readings import Readings
from domain.dynamics.servos import JOINT_COUNT
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    dot,
    load_pose,
    load_row,
    load_vector,
    store_pose,
    store_row,
    store_vector,
    subtract,
    transform_from_frame,
    transform_to_frame,
)
from domain.game.approach import compute_miss_distance
from domain.game.ball_detection import detect_catch
from domain.game.ball_filter import FILTER_STATE, assimilate_measurement, initialize_filter, predict_state
from domain.game.geometry import create_geometry
from domain.game.kinematics import evaluate_kinematic_chain
from domain.game.paths import interpolate_path
from domain.game.rules import Rules

REACH_MARGIN = 0.12  # m beyond the tether length; a more distant measurement is a false detection

_MAX_FILTER_LAG = 0.6  # s; exceeds any tracker latency, so an older estimate can be advanced without measurements
_UP = (0.0, 0.0, 1.0)
_JOINT_CAPACITY = 96  # encoder samples; covers `_MAX_FILTER_LAG` at the highest sensor rate
_CATCH_WINDOW = 4  # number of most recent measurements used for catch detection
_MIN_CATCH_MEASUREMENTS = 2
_MEASUREMENT_HISTORY = 4  # steps


class Scene(NamedTuple):
    """Estimated state of N games. Positions are in m in the learner's frame."""

    step_index: Indices  # (N,) number of steps played
    time: Floats  # (N,) s
    previous_time: Floats  # (N,) s, of the previous scene
    angles: Floats  # (N, 5) rad, the latest encoder reading
    previous_angles: Floats  # (N, 5) rad
    initial_angles: Floats  # (N, 5) rad, of the episode's first scene
    cup: Floats  # (N, 3, 4)
    knot: Floats  # (N, 3)
    ball_measurements: Floats  # (N, 4, 3): the latest unfiltered measurement of the last four scenes, newest first
    ball: Floats  # (N, 3) filtered, and predicted for `time`
    ball_velocity: Floats  # (N, 3) m/s
    swing_amplitude: Floats  # (N,) m, of a harmonic swing with the ball's displacement and velocity
    ball_in_cup: NDArray[np.bool_]  # (N,)
    miss: Floats  # (N,) m: miss distance of the ball's trajectory since the previous scene
    ball_unseen_for: Floats  # (N,) s


class PendingMoves(NamedTuple):
    """The command that preceded a step's samples."""

    send_times: Floats  # (N,) s, or -inf if there is none
    targets: Floats  # (N, 5) rad


_SHAPES = {
    **dict.fromkeys(("angles", "previous_angles", "initial_angles"), (JOINT_COUNT,)),
    **dict.fromkeys(("knot", "ball", "ball_velocity"), (3,)),
    "cup": (3, 4),
    "ball_measurements": (_MEASUREMENT_HISTORY, 3),
}
_TYPES = {"ball_in_cup": bool, "step_index": np.int64}
_SCENE = np.dtype([(name, _TYPES.get(name, float), _SHAPES.get(name, ())) for name in Scene._fields], align=True)
_HISTORY = np.dtype(
    [
        ("filter_time", float),  # s, of the filter's estimate
        ("joint_count", np.int64),  # 0 before an episode's first scene
        ("joint_times", float, _JOINT_CAPACITY),
        ("joint_values", float, (_JOINT_CAPACITY, JOINT_COUNT)),
    ]
)


def create_rig_parameters(games: Sequence[Rules]) -> Records:
    """Return what each game believes about its rig, as records (N,) that kernels read."""
    rig_keys = ("torso_height", "cup_height", "cup_base_radius", "cup_rim_radius", "ball_radius", "tether_length")
    return create_records(
        [
            {key: getattr(rules.rig, key) for key in rig_keys}
            | {key: getattr(rules.model, key) for key in ("drag", "tracker_latency", "tracker_jitter", "tracker_noise")}
            | {
                "cup_in_wrist": (geometry := create_geometry(rules)).cup_in_wrist,
                "observer_axes": geometry.observer_axes,
                "observer_transform": [geometry.observer_transform],
                "max_tick": rules.game.filter_tick,
                "move_end": rules.model.command_delay + rules.game.move_time,  # s after the command is sent
            }
            for rules in games
        ]
    )


class Perception:
    """State estimator for the games with the parameters `rigs` (a result of `create_rig_parameters`)."""

    def __init__(self, rigs: Records) -> None:
        self._rigs = rigs
        self._filters, self._histories, self._scenes = (
            np.zeros(len(rigs), dtype) for dtype in (FILTER_STATE, _HISTORY, _SCENE)
        )

    def estimate_scenes(self, indices: Indices, times: Floats, readings: Readings, moves: PendingMoves | None) -> Scene:
        """Return the scenes at `times` (N,) of the games at `indices` (N,). Without `moves`, begin their episodes."""
        if moves is None:
            self._histories["joint_count"][indices] = 0
            moves = PendingMoves(np.full(len(indices), -np.inf), np.zeros((len(indices), JOINT_COUNT)))
        states = (self._rigs, self._filters, self._histories, self._scenes)
        arrays: tuple[Any, ...] = (*moves, *readings.joints, *readings.ball_measurements)
        _estimate_scenes(*states, indices, times, *arrays)
        scenes = self._scenes[indices]
        return Scene(*(scenes[name] for name in Scene._fields))


@compile_allocating_kernel
def _estimate_scenes(
    rigs: Records,
    filters: Records,
    histories: Records,
    scenes: Records,
    indices: Indices,
    times: Floats,
    send_times: Floats,
    targets: Floats,
    joint_counts: Indices,
    joint_times: Floats,
    joint_values: Floats,
    ball_counts: Indices,
    ball_times: Floats,
    ball_values: Floats,
) -> None:
    for row, index in enumerate(indices):
        rig, state, history, scene = rigs[index], filters[index], histories[index], scenes[index]
        is_first, joint_count, ball_count = history.joint_count == 0, joint_counts[row], ball_counts[row]
        if is_first:
            _begin_episode(rig, state, history, scene, joint_times[row, 0], joint_values[row, :1])
        start_time, seen_time = history.filter_time, scene.time - scene.ball_unseen_for
        tick_count = max(math.ceil((times[row] - start_time) / rig.max_tick - 1e-6), 1)
        dt = max(times[row] - start_time, 1e-6) / tick_count
        move_end, new_values = send_times[row] + rig.move_end, joint_values[row, :joint_count]
        angles = _estimate_arm_path(
            history, joint_times[row, :joint_count], new_values, move_end, targets[row], tick_count, dt
        )
        cups, knots = (
            evaluate_kinematic_chain(angles, rig.cup_in_wrist[:], rig.torso_height),
            np.empty((len(angles), 3)),
        )
        for tick in range(len(knots)):
            store_row(knots, tick, get_knot_position(rig, cups, tick))
        scene.miss = _compute_miss_distance(rig, scene, cups, knots, _find_tick(scene.time - start_time, dt, knots), dt)

        for age in range(_MEASUREMENT_HISTORY - 1, 0, -1):
            store_row(scene.ball_measurements, age, load_row(scene.ball_measurements, age - 1))
        positions_in_cup, count, filter_tick = np.empty((ball_count, 3)), 0, 0
        for sample in range(ball_count):
            tick = max(_find_tick(ball_times[row, sample] - rig.tracker_latency - start_time, dt, knots), filter_tick)
            position = transform_from_frame(load_pose(rig.observer_transform, 0), load_row(ball_values[row], sample))
            if not compute_norm(subtract(position, load_row(knots, tick))) < rig.tether_length + REACH_MARGIN:
                continue
            predict_state(state, rig, knots, filter_tick, tick, dt)
            assimilate_measurement(state, rig, position)
            store_row(scene.ball_measurements, 0, position)
            store_row(positions_in_cup, count, transform_to_frame(load_pose(cups, tick), position))
            count, filter_tick, seen_time = count + 1, tick, ball_times[row, sample]
        oldest_tick = max(tick_count - math.ceil(_MAX_FILTER_LAG / dt), filter_tick)
        predict_state(state, rig, knots, filter_tick, oldest_tick, dt)
        history.filter_time = start_time + oldest_tick * dt

        ball = simulate_swing(state.mean[:6], knots[oldest_tick:], rig.tether_length, rig.drag, dt)[-1]
        store_vector(scene.ball, 0, load_vector(ball, 0))
        store_vector(scene.ball_velocity, 0, load_vector(ball, 3))
        store_pose(scene.cup[None], 0, load_pose(cups, tick_count))
        store_vector(scene.knot, 0, load_row(knots, tick_count))
        displacement = add_scaled(subtract(load_vector(ball, 0), load_row(knots, tick_count)), rig.tether_length, _UP)
        velocity = load_vector(ball, 3)
        scene.swing_amplitude = math.sqrt(
            dot(displacement, displacement) + dot(velocity, velocity) * rig.tether_length / GRAVITY
        )
        cup_size = (rig.cup_height, rig.cup_base_radius, rig.cup_rim_radius)
        newest = positions_in_cup[max(count - _CATCH_WINDOW, 0) : count]
        scene.ball_in_cup = count >= _MIN_CATCH_MEASUREMENTS and detect_catch(newest, None, cup_size)
        scene.previous_time, scene.time = times[row] if is_first else scene.time, times[row]
        scene.ball_unseen_for, scene.step_index = times[row] - seen_time, 0 if is_first else scene.step_index + 1
        for joint in range(JOINT_COUNT):
            angle = history.joint_values[history.joint_count - 1, joint]
            scene.previous_angles[joint], scene.angles[joint] = angle if is_first else scene.angles[joint], angle
            scene.initial_angles[joint] = angle if is_first else scene.initial_angles[joint]
        for age in range(1, _MEASUREMENT_HISTORY if is_first else 0):
            store_row(scene.ball_measurements, age, load_row(scene.ball_measurements, 0))


@compile_allocating_kernel
def _begin_episode(rig: Record, state: Record, history: Record, scene: Record, time: float, angles: Floats) -> None:
    """Assume a ball at rest under the knot at `time`, for the arm's `angles` (1, 5)."""
    knot = get_knot_position(rig, evaluate_kinematic_chain(angles, rig.cup_in_wrist[:], rig.torso_height), 0)
    rest_position = add_scaled(knot, -rig.tether_length, _UP)
    initialize_filter(state, rest_position)
    history.filter_time, scene.time, scene.ball_unseen_for = time - rig.tracker_latency, time, 0.0
    store_row(scene.ball_measurements, 0, rest_position)
    store_vector(scene.ball, 0, rest_position)
    scene.ball_velocity[:] = 0.0


@compile_kernel
def _find_tick(elapsed: float, dt: float, path: Floats) -> int:
    return min(max(round(elapsed / dt), 0), len(path) - 1)


@compile_allocating_kernel
def _estimate_arm_path(
    history: Record, new_times: Floats, new_values: Floats, move_end: float, target: Floats, tick_count: int, dt: float
) -> Floats:
    """Add the new encoder samples to `history`, and return the angles (tick_count + 1, 5) from the filter's time on.

    If the move is unfinished, the path is extrapolated to reach `target` (5,) at the time `move_end`.
    """
    first = 0  # the interpolation needs two samples before the filter's time
    while first + 2 < history.joint_count and history.joint_times[first + 2] <= history.filter_time:
        first += 1
    old_count = history.joint_count - first
    count = old_count + len(new_times)
    times, values = np.empty(count + 1), np.empty((count + 1, JOINT_COUNT))
    for row in range(count):
        times[row] = history.joint_times[first + row] if row < old_count else new_times[row - old_count]
        for joint in range(JOINT_COUNT):
            values[row, joint] = (
                history.joint_values[first + row, joint] if row < old_count else new_values[row - old_count, joint]
            )
    times[count], history.joint_count = move_end, min(count, _JOINT_CAPACITY)
    for joint in range(JOINT_COUNT):
        values[count, joint] = target[joint]
    for row in range(history.joint_count):
        history.joint_times[row] = times[count - history.joint_count + row]
        for joint in range(JOINT_COUNT):
            history.joint_values[row, joint] = values[count - history.joint_count + row, joint]
    query_times, count = np.empty(tick_count + 1), count + (move_end > times[count - 1])
    for tick in range(len(query_times)):
        query_times[tick] = history.filter_time + tick * dt
    return interpolate_path(times[:count], values[:count], query_times)


@compile_allocating_kernel
def _compute_miss_distance(rig: Record, scene: Record, cups: Floats, knots: Floats, start: int, dt: float) -> float:
    """Return the miss distance, in m, of the previous scene's ball, simulated along `knots` from tick `start`."""
    ball = np.empty(6)
    store_vector(ball, 0, load_vector(scene.ball, 0))
    store_vector(ball, 3, load_vector(scene.ball_velocity, 0))
    path = simulate_swing(ball, knots[start:], rig.tether_length, rig.drag, dt)
    for tick in range(len(path)):
        store_row(path, tick, transform_to_frame(load_pose(cups, start + tick), load_row(path, tick)))
    return compute_miss_distance(path, rig.cup_height, rig.cup_rim_radius, rig.ball_radius, 0.0)
