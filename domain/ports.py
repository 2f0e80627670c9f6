"""The ports that several use cases share. A port with one consumer is defined beside that consumer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats, Floats32, Indices
from domain.episode import BatchStep, Episode, Step
from domain.game.recording import Recording, Samples
from domain.game.safety import BodyStatus
from domain.gym_trajectory import GymTrajectory

RawEpisode = Recording | GymTrajectory  # a stored episode, of the game or of a Gymnasium task


# --- Hardware: the game's only interface to a robot. All times are on its `Clock`.


class Clock(Protocol):
    def now(self) -> float:
        """Return the time in s since an arbitrary fixed instant."""

    def wait_until(self, time: float, /) -> None: ...


@runtime_checkable
class MoveReceipt(Protocol):
    def was_sent(self) -> bool:
        """Return False if the move was overdue and dropped or withdrawn. Call it after the move's last `Arm.read`."""


def was_move_sent(result: object) -> bool:
    """Interpret `result`, the return value of `Arm.follow`. Any value but a `MoveReceipt` means that it was sent."""
    return result is None or not isinstance(result, MoveReceipt) or result.was_sent()


class Arm(Protocol):
    """The learner's right arm. Angles are in rad, in the order of `JOINT_NAMES`."""

    def read(self) -> Samples:
        """Return the encoder samples (N, 5) since the last call. Block until the last one is current."""

    def follow(self, times: Floats, angles: Floats) -> MoveReceipt | None:
        """Start a smooth move through `angles` (K, 5) at `times` (K,) s from now, without blocking.

        An arm that sends every move returns None.
        """

    def halt(self) -> None:
        """Cancel the remainder of the current move."""

    def set_stiffness(self, stiffness: float) -> None:
        """Set `stiffness` in [0, 1]. At 0 the arm is limp and ignores commands."""


class Body(Protocol):
    def stand(self) -> None:
        """Stand with a stiff arm; idempotent. A real robot must first confirm that hands are clear."""

    def rest(self) -> None:
        """Crouch and switch the motors off; idempotent."""

    def status(self) -> BodyStatus: ...


class BallTracker(Protocol):
    def read(self) -> Samples:
        """Return the ball positions (N, 3) since the last call, in m in the observer's frame. N may be 0.

        A stale measurement repeats the previous one's stamp or, if the tracker gives no `stamps`, its position.
        """


class Operator(Protocol):
    """The person, or the automatic procedure, that supervises the rig."""

    def tell(self, message: str) -> None: ...

    def ask(self, question: str) -> bool: ...

    def free_ball(self) -> None:
        """Block until the ball hangs freely and all hands are clear."""

    def confirm_win(self) -> bool:
        """Return whether the ball is in the cup."""


class Rater(Operator, Protocol):
    """An operator who can rate a throw when there is no ball tracker."""

    def rate_miss(self) -> int:
        """Return a rating of the miss distance, from 1 (far) to `BEST_RATING` (near)."""


@attrs.frozen
class Hardware:
    clock: Clock
    arm: Arm
    body: Body
    tracker: BallTracker
    operator: Operator
    origin: str  # "real", "virtual" or "simulated"
    # s to read the sensors and select an action. If set, the sensors are read this long before the end of a step.
    sensing_time: float | None = None


class Teacher(Protocol):
    """A source of demonstrated motion. Subclass it for the defaults, which suit an automatic teacher."""

    is_human: bool = False

    def begin_demonstration(self) -> None:
        """Take control of the arm, which is in its start pose."""

    def advance_demonstration(self) -> bool:
        """Run the demonstration for a fraction of a second. Return False once it has ended."""

    def observe_samples(self, joints: Samples, ball_measurements: Samples) -> None:
        """Receive the sensor samples that follow each `advance_demonstration`."""
        return

    def should_keep(self, recording: Recording) -> bool:
        """Return whether to save `recording`, which is a confirmed catch."""
        return True

    def pause_if_requested(self) -> None:
        """Block after a discarded attempt, if the person requested a pause."""
        return


# --- Reinforcement learning.


class Policy(Protocol):
    def __call__(self, observation: Floats32, /) -> Floats32:
        """Map an observation (observation_size,) to an action (action_size,) in [-1, 1]."""


class Environment(Protocol):
    """Actions are in [-1, 1]."""

    @property
    def observation_size(self) -> int: ...

    @property
    def action_size(self) -> int: ...

    def reset(self, seed: int) -> Floats32: ...

    def step(self, action: Floats32) -> Step: ...

    def finish_episode(self) -> RawEpisode:
        """End the episode, and return its raw recording."""

    def derive_episode(self, recording: Any, /) -> Episode:
        """Convert a result of `finish_episode` to the observations, actions and rewards that `step` returned."""

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Restore the clock and temperatures from the `notes` of the last recording."""


class BatchEnvironment(Protocol):
    """`game_count` independent environments. Each method acts on those at `indices` (N,)."""

    game_count: int
    observation_size: int
    action_size: int

    def reset_games(self, indices: Indices, seeds: NDArray[np.uint64]) -> Floats32:
        """Begin an episode for each of `seeds` (N,), and return the observations (N, observation_size)."""

    def step_games(self, indices: Indices, actions: Floats32) -> BatchStep:
        """Apply `actions` (N, action_size) in [-1, 1]."""


# --- The simulator.


class GroundTruth(Protocol):
    """The simulator's true state. It scores catches, and is never an input to a policy."""

    def is_caught(self) -> bool: ...

    def get_ball_state(self) -> Floats:
        """Return (6,): position in m and velocity in m/s, in the learner's frame."""

    def get_angles(self) -> Floats:
        """Return the joint angles (5,) in rad."""


@attrs.frozen(eq=False)
class Snapshot:
    """The state of a world at one instant, for rendering."""

    time: float  # s
    angles: Floats  # (5,) rad
    string: Floats  # (K, 3) m: from the knot, past any bend, to the ball's centre


class World(Protocol):
    """A simulated rig. It is not thread-safe."""

    @property
    def hardware(self) -> Hardware: ...

    @property
    def truth(self) -> GroundTruth: ...

    def reset(self, seed: int) -> None:
        """Reset all state except temperatures and the clock, deterministically from `seed`."""

    def guide_arm(self, times: Floats, angles: Floats) -> None:
        """Simulate manual guidance: `Arm.follow` without command delay or motor limits."""

    def set_frame_callback(self, frame_rate: float, show: Callable[[Snapshot], None] | None) -> None:
        """Call `show` `frame_rate` times per simulated second. None removes the callback."""

    def get_conditions(self) -> dict[str, float]:
        """Return the joint temperatures and the clock, as recording notes."""

    def restore_conditions(self, conditions: Mapping[str, float]) -> None: ...

    def close(self) -> None: ...


class SimulatorControl(Protocol):
    """Direct access to a world's state, for the virtual NAO. No method advances simulated time."""

    def read_encoders(self) -> Floats:
        """Return the joint angles (5,) in rad."""

    def block_joints(self, joints: Sequence[int]) -> None:
        """Immobilize `joints`, and release all others."""

    def jam_ball(self) -> None:
        """Wedge the ball against the outside of the cup, until wrist motion or `free_ball` releases it."""

    def put_ball_in_cup(self) -> None: ...

    def cup_touches_body(self, legs: Floats) -> bool:
        """Return whether the cup touches the robot or the floor, at hip, knee and ankle pitch `legs` (3,) in rad."""


class Simulator[WorldSettings](Protocol):
    def __call__(self, sim: WorldSettings, start_pose: Floats, seed: int) -> World:
        """Build a world with its arm at `start_pose` (5,), in rad."""


# --- Display.


class Progress(Protocol):
    def show(self, task: str, done: float, total: float, detail: str = "") -> None: ...
