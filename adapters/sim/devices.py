"""Hardware ports backed by the simulated physics, with link delays and sensor faults."""

import numpy as np

from adapters.sim.mechanism import TICK
from adapters.sim.timeline import HISTORY_TICKS, Timeline
from domain.arrays import Floats, Indices
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.sensors import compute_command_start, measure_balls
from domain.dynamics.settings import SimSettings
from domain.game.approach import compute_miss_distance
from domain.game.joints import JOINT_NAMES
from domain.game.kinematics import to_local
from domain.game.recording import Samples
from domain.game.safety import BodyStatus
from domain.primitives.scoring import compute_rating


class Device:
    def __init__(self, sim: SimSettings, timeline: Timeline) -> None:
        self._sim, self._timeline, self._world = sim, timeline, create_world_parameters([sim])[0]
        self.reset_rng(np.random.default_rng(0))

    def reset_rng(self, rng: np.random.Generator) -> None:
        self._rng, self._last_read_tick = rng, 0

    def _take_new_sample_ticks(self, rate: float) -> Indices:
        """Return the ticks of the samples at `rate` Hz since the previous call, limited to the timeline's history."""
        now, spacing = self._timeline.tick, 1 / (rate * TICK)
        first_tick = max(self._last_read_tick, now - HISTORY_TICKS + round(self._sim.tracker_latency[1] / TICK))
        self._last_read_tick = now
        return np.ceil(np.arange(first_tick // spacing + 1, now // spacing + 1) * spacing).astype(np.int64)

    def _create_samples(self, ticks: Indices, values: Floats) -> Samples:
        return Samples(np.multiply(self._timeline.origin + ticks, TICK), values)


class SimArm(Device):
    def read(self) -> Samples:
        timeline, step = self._timeline, np.radians(self._sim.encoder_step_deg)
        timeline.tick += round(self._rng.uniform(*self._sim.read_time) / TICK)
        ticks = self._take_new_sample_ticks(self._sim.sensor_rate)
        ticks = np.append(ticks[ticks < timeline.tick], timeline.tick)
        return self._create_samples(ticks, np.rint(timeline.get_angles_at(ticks) / step) * step)

    def follow(self, times: Floats, angles: Floats) -> None:
        start = round(compute_command_start(self._world, self._timeline.tick * TICK, self._rng.random()) / TICK)
        self._timeline.get_physics().servos.follow_trajectory(start, times, angles)

    def halt(self) -> None:
        self._timeline.get_physics().servos.hold_position()

    def set_stiffness(self, stiffness: float) -> None:
        self._timeline.get_physics().servos.stiffness = stiffness
        self.halt()


class SimTracker(Device):
    def reset_rng(self, rng: np.random.Generator) -> None:
        super().reset_rng(rng)
        self._last_position = np.empty((0, 3))

    def read(self) -> Samples:
        sim, rng, ticks = self._sim, self._rng, self._take_new_sample_ticks(self._world["camera_rate"])
        exposures = ticks - np.rint(rng.uniform(*sim.tracker_latency, len(ticks)) / TICK).astype(np.int64)
        paths = self._timeline.get_ball_positions_at(exposures - np.array([[0], [1]]))
        positions, blur_probabilities = measure_balls(self._world, paths, rng.standard_normal(paths[0].shape), TICK)
        dropout_draws = rng.random(len(ticks))
        is_blurred = dropout_draws > 1 - blur_probabilities * (1 - sim.tracker_dropout)
        reported = (dropout_draws >= sim.tracker_dropout / 2) & ~is_blurred
        for index in np.flatnonzero(reported & (dropout_draws < sim.tracker_dropout)):
            previous_positions = np.concatenate([self._last_position, positions[:index][reported[:index]]])
            if len(previous_positions):
                positions[index] = previous_positions[-1]
            else:
                reported[index] = False
        positions = positions[reported]
        if len(positions):
            self._last_position = positions[-1:]
        return self._create_samples(ticks[reported], positions)


class SimBody:
    """The legs are not simulated: the torso is always at its standing height."""

    def __init__(self, timeline: Timeline, arm: SimArm) -> None:
        self._timeline, self._arm = timeline, arm

    def stand(self) -> None:
        if self._timeline.get_physics().servos.stiffness < 1:
            self._arm.set_stiffness(1.0)
        self._timeline.frozen = False

    def rest(self) -> None:
        self._arm.set_stiffness(0.0)
        self._timeline.frozen = True

    def status(self) -> BodyStatus:
        return BodyStatus(dict(zip(JOINT_NAMES, self._timeline.get_physics().heat.temperatures.tolist(), strict=True)))


class SimOperator(Device):
    """Operator that answers from the simulator's ground truth."""

    def tell(self, message: str) -> None:
        """Discard `message`."""

    def ask(self, question: str) -> bool:
        return False

    def free_ball(self) -> None:
        amplitudes, phases = self._rng.uniform(0, [[self._sim.start_swing], [2 * np.pi]], (2, 2))
        self._timeline.get_physics().hang_ball(amplitudes, phases)

    def confirm_win(self) -> bool:
        return self._timeline.get_physics().caught

    def rate_miss(self) -> int:
        """Return the rating of the miss distance over the last `HISTORY_TICKS` ticks."""
        sim, timeline = self._sim, self._timeline
        ticks = np.arange(timeline.tick - HISTORY_TICKS, timeline.tick)
        flight = to_local(
            timeline.get_physics().geometry.compute_cup_poses(timeline.get_angles_at(ticks)),
            timeline.get_ball_positions_at(ticks),
        )
        return compute_rating(compute_miss_distance(flight, sim.cup_height, sim.cup_rim_radius, sim.ball_radius, 0.0))
