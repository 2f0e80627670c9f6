"""Plays simulated misses, and labels their true causes from the simulator's state and PyBullet's contacts."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import attrs
import numpy as np
from numpy.lib.array_utils import byte_bounds

from adapters.sim.mechanism import TICK
from adapters.sim.physics import Physics
from adapters.sim.world import SimWorld
from application.game.simulated import SimulatedGame
from application.rollout import add_action_noise, play_episode
from application.settings.schema import Settings
from application.stop import Stop
from domain.arrays import Floats, Floats32
from domain.dynamics.flight import JAMMED
from domain.dynamics.settings import SimSettings
from domain.dynamics.sway import compute_true_cup_poses
from domain.explanation import misses
from domain.game.geometry import Geometry
from domain.game.kinematics import from_local, to_local
from domain.game.recording import Recording, Samples
from domain.game.scaling import ActionScaling
from domain.ports import BallTracker, Policy

type ActorFactory = Callable[[np.random.Generator], Policy]  # returns the policy of one episode

# A result of `plan_initial_actions` on the default rig, which catches about half of the time.
SWING_PLAN = np.array(
    [
        [0.68, -0.14, 0.68],
        [-0.07, -0.46, -0.01],
        [-0.45, 0.44, 0.03],
        [0.30, 0.47, 0.04],
        [0.78, -0.88, 0.14],
        [-0.88, -0.45, -0.92],
        [0.53, 0.50, 0.70],
    ],
    np.float32,
)

_RIM_WIDTH = 0.005  # m; a contact this near the top of the wall is on the rim
_JAM_TICKS = round(0.8 / TICK)
_JAM_CONTACT_FRACTION = 0.5  # of `_JAM_TICKS`
_JAM_TIMES = (0.5, 2.5)  # s after an episode's first command: the range in which the fault "jam" occurs
_OCCLUSION_STARTS, _OCCLUSION_DURATIONS = (0.0, 1.5), (0.3, 2.2)  # s: the ranges of the fault "occlusion"


class TracingPhysics(Physics):
    """Records the true path and PyBullet's contacts since the ball was last released."""

    def __init__(self, sim: SimSettings, angles: Floats) -> None:
        super().__init__(sim, angles)
        self._angles = angles[None]  # (ticks, 5) rad, of the latest `advance_ticks`
        mechanism, resolve_collisions, advance_servos = (
            self._mechanism,
            self._mechanism.resolve_collisions,
            self.servos.advance_ticks,
        )

        def advance_and_record(current_tick: int, tick_count: int) -> tuple[Floats, Floats, Floats]:
            self._angles, leans, efforts = advance_servos(current_tick, tick_count)
            self._cups.append(compute_true_cup_poses(self._world, self._angles, leans)[1:])
            return self._angles, leans, efforts

        def collide_and_record(angles: Floats, speeds: Floats, ball: Floats) -> None:
            resolve_collisions(angles, speeds, ball)
            for point in mechanism._bullet.getContactPoints(mechanism._arm, mechanism._ball):
                if point[9] > 0:  # normal force
                    row = (byte_bounds(angles)[0] - byte_bounds(self._angles)[0]) // angles.nbytes  # `angles` is a view
                    cup = self.geometry.compute_cup_poses(angles[None])[0]  # PyBullet's torso is upright
                    self._contacts.append((sum(map(len, self._balls)) + row, to_local(cup, np.array(point[5]))))

        self.servos.advance_ticks = advance_and_record  # type: ignore[method-assign]
        mechanism.resolve_collisions = collide_and_record  # type: ignore[method-assign]

    def hang_ball(self, amplitudes: Floats, phases: Floats) -> None:
        super().hang_ball(amplitudes, phases)
        self._cups: list[Floats] = []  # each (ticks, 3, 4)
        self._balls: list[Floats] = []  # each (ticks, 3) m
        self._contacts: list[tuple[int, Floats]] = []  # the tick, and the contact point (3,) in m in the cup frame

    def advance_ticks(self, current_tick: int, tick_count: int) -> tuple[Floats, Floats]:
        angles, balls = super().advance_ticks(current_tick, tick_count)
        self._balls.append(balls[1:])
        return angles, balls

    def label_miss(self) -> str:
        """Return the true cause. It shares the definitions of throw and side with `classify_miss`, but no estimate."""
        rig, cups, balls = self._sim, np.concatenate(self._cups), np.concatenate(self._balls)
        final_contact_ticks = {tick for tick, _ in self._contacts if tick >= len(balls) - _JAM_TICKS}
        if self._ball_state["contact"] == JAMMED or len(final_contact_ticks) > _JAM_CONTACT_FRACTION * _JAM_TICKS:
            return misses.JAMMED
        heights = (balls - self.geometry.compute_knot_positions(cups))[:, 2] / rig.tether_length
        if (throw := misses.find_first_throw(heights, TICK)) is None:
            return misses.TOO_LOW
        if any(map(Geometry(rig).is_inside_cup, to_local(cups[throw], balls[throw]))):
            return misses.BOUNCED_OUT
        contacts = (point for tick, point in self._contacts if throw.start <= tick < throw.stop)
        if any(np.hypot(np.hypot(x, y) - rig.cup_rim_radius, z - rig.cup_height) < _RIM_WIDTH for x, y, z in contacts):
            return misses.OFF_THE_RIM
        offsets = balls[throw] - from_local(cups[throw], np.array([0.0, 0.0, rig.cup_height]))
        return misses.TOO_LOW if offsets[:, 2].max() < 0 else misses.classify_side(offsets)


@attrs.define
class _OccludedTracker:
    """Drops the measurements that arrive from `start` to `end`, in s."""

    tracker: BallTracker
    start: float = np.inf
    end: float = np.inf

    def read(self) -> Samples:
        samples = self.tracker.read()
        return samples.select((samples.times < self.start) | (samples.times > self.end))


def create_plan_actors(plans: Sequence[Floats32], noise: float) -> ActorFactory:
    """Each actor plays one of `plans` (steps, actions) with action `noise`, and then holds the arm still."""

    def create_actor(rng: np.random.Generator) -> Policy:
        plan = plans[int(rng.integers(len(plans)))]
        actions = iter(rng.normal(plan, noise).clip(-1, 1).astype(np.float32))
        return lambda _observation: next(actions, np.zeros(plan.shape[1], np.float32))

    return create_actor


def create_policy_actors(policy: Policy, noise: float) -> ActorFactory:
    return lambda rng: add_action_noise(policy, noise, rng)


def play_misses(
    settings: Settings, create_actor: ActorFactory, first_seed: int, fault: str | None = None
) -> Iterator[tuple[Recording, str]]:
    """Yield each miss with its true cause. `fault` is "jam", "occlusion" or None, and occurs in every episode."""
    start_pose = ActionScaling(settings.game).start_pose
    physics = TracingPhysics(settings.sim, start_pose)
    with closing(SimWorld(settings.sim, start_pose, first_seed, physics)) as world:
        tracker = _OccludedTracker(world.hardware.tracker)
        world.hardware = attrs.evolve(world.hardware, tracker=tracker)
        game = SimulatedGame(world, settings.rules, Stop())
        for seed in itertools.count(first_seed):
            rng, tracker.start = np.random.default_rng(seed), np.inf
            actor = _add_fault(create_actor(rng), fault, world, tracker, rng)
            recording = play_episode(game, actor, seed).recording
            assert isinstance(recording, Recording)
            hidden_time = min(tracker.end, world.hardware.clock.now()) - tracker.start
            is_ball_lost = hidden_time > misses.MAX_HIDDEN_TIME
            if not recording.success and (is_ball_lost or not recording.cut):
                yield recording, misses.BALL_LOST if is_ball_lost else physics.label_miss()


def _add_fault(
    actor: Policy, fault: str | None, world: SimWorld, tracker: _OccludedTracker, rng: np.random.Generator
) -> Policy:
    """Return `actor`, with the side effect that `fault` occurs at a random time after its first call."""
    jam_time = None

    def select_action(observation: Floats32) -> Floats32:
        nonlocal jam_time
        now = world.hardware.clock.now()
        if jam_time is None:
            jam_time = now + rng.uniform(*_JAM_TIMES) if fault == "jam" else np.inf
            if fault == "occlusion":
                tracker.start = now + rng.uniform(*_OCCLUSION_STARTS)
                tracker.end = tracker.start + rng.uniform(*_OCCLUSION_DURATIONS)
        if now >= jam_time:
            jam_time = np.inf
            world.control.jam_ball()
        return actor(observation)

    return select_action
