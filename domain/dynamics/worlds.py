"""A batch of simulated worlds, with the model's own contact solver in place of PyBullet's."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats, Indices
from domain.dynamics.contacts import resolve_contacts
from domain.dynamics.flight import BALL_STATE, IN_CUP, get_knot_position, simulate_flight, start_swing
from domain.dynamics.kernel import Record, Records, compile_allocating_kernel, compile_kernel
from domain.dynamics.loads import update_loads
from domain.dynamics.random import draw_normal, draw_uniform
from domain.dynamics.readings import Readings, SampleBatch
from domain.dynamics.sensors import compute_blur_probability, compute_command_start, measure_ball
from domain.dynamics.servos import ARM_STATE, JOINT_COUNT, track_reference
from domain.dynamics.sway import compute_true_cup_poses
from domain.dynamics.vectors import compute_norm, load_pose, load_row, store_row, subtract, transform_to_frame
from domain.game.approach import compute_miss_distance

TICK, FINE_TICK = 0.005, 0.0025  # s; the PyBullet world uses the second

_MOVE_COUNT = 8  # overlapping moves; covers the longest command delay at the shortest period
_HISTORY_TICKS = 256  # of ball positions; covers the longest tracker latency
_LINK_STATE = np.dtype(
    [
        ("random", np.uint64),
        ("dt", float),  # s per tick
        ("tick", np.int64),  # since the reset
        ("phases", float, 3),  # in [0, 1): of the motion cycle, the encoder samples and the camera frames
        ("move_count", np.int64),
        ("move_starts", float, _MOVE_COUNT),  # s; a ring buffer, like the next field
        ("move_changes", float, (_MOVE_COUNT, JOINT_COUNT)),  # rad
        ("target", float, JOINT_COUNT),  # rad, of the latest move
        ("ball_history", float, (_HISTORY_TICKS, 3)),  # m; a ring buffer by tick
        ("miss", float),  # m: the true miss distance since the previous read
    ]
)


class _State(NamedTuple):
    worlds: Records
    arms: Records
    balls: Records
    links: Records


class WorldBatch:
    """Every method acts on the worlds at `indices` (N,). Times are in s since each world's reset."""

    def __init__(self, parameters: Records, start_pose: Floats, move_time: float, tick: float = TICK) -> None:
        """`parameters` is a result of `create_world_parameters`, and `start_pose` (5,) or (worlds, 5) is in rad."""
        states = (np.zeros(len(parameters), dtype) for dtype in (ARM_STATE, BALL_STATE, _LINK_STATE))
        self._state, self._move_time = _State(parameters, *states), move_time
        self._state.links["dt"] = self._tick = tick
        self._start_poses = np.resize(start_pose, (len(parameters), JOINT_COUNT))
        self._max_rate = float(max(parameters["sensor_rate"].max(), parameters["camera_rate"].max()))
        self._max_read_time = float(parameters["read_time"].max())

    def reset_worlds(self, indices: Indices, seeds: NDArray[np.uint64]) -> None:
        """Put each arm in the start pose, and each ball in a random swing."""
        _reset_worlds(*self._state, indices, seeds, self._start_poses)

    def send_commands(self, indices: Indices, times: Floats, targets: Floats) -> None:
        """Send rest-to-rest moves to `targets` (N, 5), in rad, at `times` (N,). None may precede the latest read."""
        _send_commands(self._state.worlds, self._state.links, indices, times, targets)

    def read_sensors(self, indices: Indices, times: Floats) -> Readings:
        """Start a read at `times` (N,), advance to its end, and return the samples since the previous read."""
        count, duration = len(indices), (times - self._state.links["tick"][indices] * self._tick).max(initial=0.0)
        capacity = math.ceil((duration + self._max_read_time) * self._max_rate) + 2
        joints, ball_measurements = (
            SampleBatch(np.zeros(count, np.int64), np.zeros((count, capacity)), np.zeros((count, capacity, width)))
            for width in (JOINT_COUNT, 3)
        )
        _read_sensors(*self._state, indices, times, self._move_time, *joints, *ball_measurements)
        return Readings(joints, ball_measurements)

    def get_catches(self, indices: Indices) -> NDArray[np.bool_]:
        return np.asarray(self._state.balls["contact"][indices] == IN_CUP)

    def get_ball_states(self, indices: Indices) -> Floats:
        """Return (N, 6): the true position in m and velocity in m/s."""
        return np.asarray(self._state.balls["motion"][indices])

    def get_miss_distances(self, indices: Indices) -> Floats:
        """Return the miss distance (N,), in m, of the ball's true path between the last two reads."""
        return np.asarray(self._state.links["miss"][indices])


@compile_allocating_kernel
def _reset_worlds(
    worlds: Records,
    arms: Records,
    balls: Records,
    links: Records,
    indices: Indices,
    seeds: NDArray[np.uint64],
    start_poses: Floats,
) -> None:
    angles, leans = np.empty((1, JOINT_COUNT)), np.zeros((1, 2))
    for row, index in enumerate(indices):
        world, arm, link, start_pose = worlds[index], arms[index], links[index], start_poses[index]
        link.random, link.tick, link.move_count = seeds[row], 0, 0
        arm.motor_speeds[:], arm.link_speeds[:], arm.lean[:], arm.lean_speeds[:] = 0.0, 0.0, 0.0, 0.0
        update_loads(arm, world, start_pose)
        for joint in range(JOINT_COUNT):
            arm.references[joint] = link.target[joint] = start_pose[joint]
            arm.motor_angles[joint] = start_pose[joint] + world.offsets[joint]
            # Gravity pulls a link to one end of its play, unless friction holds it, which is often at an end too.
            torque, side = arm.gravity_torques[joint], min(max(4 * draw_uniform(link) - 2, -1.0), 1.0)
            arm.gaps[joint] = world.play[joint] * (-np.sign(torque) if abs(torque) > world.play_friction else side)
            angles[0, joint] = arm.motor_angles[joint] + arm.gaps[joint]
        for phase in range(len(link.phases)):
            link.phases[phase] = draw_uniform(link)
        amplitudes = (world.start_swing * draw_uniform(link), world.start_swing * draw_uniform(link))
        phases = (2 * math.pi * draw_uniform(link), 2 * math.pi * draw_uniform(link))
        knot = get_knot_position(world, compute_true_cup_poses(world, angles, leans), 0)
        start_swing(balls[index], knot, world.tether_length, amplitudes, phases)


@compile_kernel
def _send_commands(worlds: Records, links: Records, indices: Indices, times: Floats, targets: Floats) -> None:
    for row, index in enumerate(indices):
        world, link = worlds[index], links[index]
        slot, offset = link.move_count % _MOVE_COUNT, link.phases[0] * world.command_cycle
        link.move_starts[slot] = compute_command_start(world, times[row] + offset, draw_uniform(link)) - offset
        for joint in range(JOINT_COUNT):
            link.move_changes[slot, joint] = targets[row, joint] - link.target[joint]
            link.target[joint] = targets[row, joint]
        link.move_count += 1


@compile_allocating_kernel
def _read_sensors(
    worlds: Records,
    arms: Records,
    balls: Records,
    links: Records,
    indices: Indices,
    times: Floats,
    move_time: float,
    joint_counts: Indices,
    joint_times: Floats,
    joint_values: Floats,
    ball_counts: Indices,
    ball_times: Floats,
    ball_values: Floats,
) -> None:
    for row, index in enumerate(indices):
        world, arm, ball, link = worlds[index], arms[index], balls[index], links[index]
        end_time = times[row] + world.read_time[0] + draw_uniform(link) * (world.read_time[1] - world.read_time[0])
        reference = _compute_reference(link, max(round(end_time / link.dt) - link.tick, 1), move_time)
        update_loads(arm, world, (reference[0] + reference[-1]) / 2)
        angles, leans = track_reference(arm, world, reference, 1.0, link.dt)
        cups, path = compute_true_cup_poses(world, angles, leans), np.empty((len(angles), 3))
        tick = simulate_flight(ball, world, cups, path, 0, link.dt)
        while tick < len(reference):
            resolve_contacts(ball, world, cups, tick, link.dt)
            tick = simulate_flight(ball, world, cups, path, tick + 1, link.dt)
        joint_counts[row] = _sample_encoders(world, link, angles, joint_times[row], joint_values[row])
        ball_counts[row] = _sample_camera(world, link, path, ball_times[row], ball_values[row])
        for tick in range(len(path)):
            store_row(link.ball_history, (link.tick + tick) % _HISTORY_TICKS, load_row(path, tick))
            store_row(path, tick, transform_to_frame(load_pose(cups, tick), load_row(path, tick)))
        link.miss = compute_miss_distance(path, world.cup_height, world.cup_rim_radius, world.ball_radius, 0.0)
        link.tick += len(reference)


@compile_allocating_kernel
def _compute_reference(link: Record, tick_count: int, move_time: float) -> Floats:
    """Return the commanded angles (tick_count, 5) after `link.tick`: the target less what remains of each move."""
    reference = np.empty((tick_count, JOINT_COUNT))
    for tick in range(tick_count):
        for joint in range(JOINT_COUNT):
            reference[tick, joint] = link.target[joint]
    for slot in range(min(link.move_count, _MOVE_COUNT)):
        for tick in range(tick_count):
            progress = max(((link.tick + tick + 1) * link.dt - link.move_starts[slot]) / move_time, 0.0)
            if progress >= 1:
                break
            for joint in range(JOINT_COUNT):
                reference[tick, joint] -= (1 - progress**2 * (3 - 2 * progress)) * link.move_changes[slot, joint]
    return reference


@compile_kernel
def _is_sample_due(tick: int, dt: float, rate: float, phase: float) -> bool:
    return math.floor(tick * dt * rate + phase) > math.floor((tick - 1) * dt * rate + phase)


@compile_kernel
def _sample_encoders(world: Record, link: Record, angles: Floats, times: Floats, values: Floats) -> int:
    """Write the periodic samples of `angles` (T + 1, 5) and the current one, and return their count."""
    count = 0
    for tick in range(1, len(angles)):
        if tick == len(angles) - 1 or _is_sample_due(link.tick + tick, link.dt, world.sensor_rate, link.phases[1]):
            times[count] = (link.tick + tick) * link.dt
            for joint in range(JOINT_COUNT):
                values[count, joint] = np.rint(angles[tick, joint] / world.encoder_step) * world.encoder_step
            count += 1
    return count


@compile_kernel
def _sample_camera(world: Record, link: Record, path: Floats, times: Floats, values: Floats) -> int:
    """Write the measurements that arrive during `path` (T + 1, 3), and return their count."""
    count, (min_latency, max_latency) = 0, (world.tracker_latency[0], world.tracker_latency[1])
    for tick in range(1, len(path)):
        if not _is_sample_due(link.tick + tick, link.dt, world.camera_rate, link.phases[2]):
            continue
        exposure = tick - round((min_latency + draw_uniform(link) * (max_latency - min_latency)) / link.dt)
        if link.tick + exposure < 1:
            continue
        history_tick = (link.tick + exposure) % _HISTORY_TICKS
        position = load_row(path, exposure) if exposure > 0 else load_row(link.ball_history, history_tick)
        previous = load_row(path, exposure - 1) if exposure > 0 else load_row(link.ball_history, history_tick - 1)
        blur = compute_blur_probability(world, compute_norm(subtract(position, previous)) / link.dt)
        if draw_uniform(link) < (1 - world.tracker_dropout) * (1 - blur):
            errors = (draw_normal(link), draw_normal(link), draw_normal(link))
            times[count] = (link.tick + tick) * link.dt
            store_row(values, count, measure_ball(world, position, errors))
            count += 1
    return count
