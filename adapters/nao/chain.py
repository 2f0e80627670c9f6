"""A group of joints that is commanded as a unit."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import attrs
import numpy as np

from adapters.nao.clock import WallClock
from adapters.nao.link import Call, Link, RefusedError
from domain.arrays import Floats
from domain.errors import DivergedError, EpisodeCutError
from domain.game.blocking import ARM_GAP_LIMIT, BlockDetector

_RAMP_DURATION = 0.5  # s
_HOLD_SPEED = 0.3  # fraction of a joint's maximum speed
_MAX_STEP_DURATION, _MAX_STEP_DELAY = 0.4, 0.1  # s
_SETTLING_TIME = 0.6  # s after a move during which block detection continues
_COMMAND_TOLERANCE = math.radians(0.5)
_STIFFNESS_TOLERANCE = 0.1


@attrs.define
class Receipt:
    """Implements `MoveReceipt`."""

    check_sent: Callable[[], bool]

    def was_sent(self) -> bool:
        return self.check_sent()


@attrs.frozen(eq=False)
class _Step:
    """A move whose first point is due within `_MAX_STEP_DURATION`: a step or a throw."""

    call: Call
    receipt: Receipt
    start_angles: Floats
    angles: Floats  # (K, joints)


class JointChain:
    """Angles are absolute, with shape (joints,), in rad."""

    def __init__(
        self,
        link: Link,
        clock: WallClock,
        names: list[str],
        gap_limit: float = ARM_GAP_LIMIT,
        angle_limits: tuple[Floats | float, Floats | float] = (-math.inf, math.inf),
    ) -> None:
        self._link, self._clock, self.names, self._angle_limits = link, clock, names, angle_limits
        self._lock = threading.RLock()  # a sampler may halt a move while the control loop starts the next
        self._move: Call | None = None
        self._step: _Step | None = None
        self._last_measured = np.zeros(len(names))
        self._move_end_time = -math.inf
        self._block_detector = BlockDetector(gap_limit)
        self.stiffness_setpoints = np.zeros(len(names))  # 0 until set here; replaced, never modified in place

    @property
    def is_moving(self) -> bool:
        return self._clock.now() < self._move_end_time + _SETTLING_TIME

    def read_angles(self) -> Floats:
        call = self._link.send_call("ALMotion", "getAngles", self.names, True)
        self._last_measured = angles = np.array(
            self._link.wait_for_result(call, check_abort=self._withdraw_overdue_step)
        )
        return angles

    def read_stiffnesses(self) -> Floats:
        return np.array(self._link.call("ALMotion", "getStiffnesses", self.names))

    def start_move(self, times: Floats, angles: Floats) -> Receipt:
        """Start a move through `angles` (K, joints) at `times` (K,) s from now. An overdue step is dropped."""
        request_time, is_step = self._clock.now(), times[-1] < _MAX_STEP_DURATION
        with self._lock:
            self._cancel_move()
            if is_step and self._clock.now() - request_time > _MAX_STEP_DELAY:
                return Receipt(lambda: False)
            call = self._send_move(times, angles)
            receipt = Receipt(lambda: self._confirm_move_sent(call))
            self._step = _Step(call, receipt, self._last_measured, angles) if times[0] < _MAX_STEP_DURATION else None
            return receipt

    def move_blocking(self, angles: Floats, duration: float, check_abort: Callable[[], None]) -> None:
        """Move to `angles` in `duration` s, and wait for the end. If `check_abort` raises, halt the joints."""
        try:
            check_abort()
            with self._lock:
                self._cancel_move()
                move = self._send_move(np.array([duration]), angles[None])
            self._link.wait_for_result(move, duration / self._clock.speed, check_abort)
            check_abort()
        except BaseException as error:
            self.halt()
            if isinstance(error, RefusedError):  # if a sampler halted the move, `check_abort` raises the cause
                check_abort()
            raise

    def set_target(self, angles: Floats, speed_fraction: float) -> None:
        _check_finite(angles)
        with self._lock:
            self._cancel_move()
            self._link.call("ALMotion", "setAngles", self.names, angles.tolist(), speed_fraction)
            self._expect_motion(0.0)

    def halt(self) -> None:
        """Hold the measured angles, so that no joint pushes against an obstacle. Link errors are suppressed."""
        with self._lock:
            if self._link.is_broken:
                self._link.send_unchecked("ALMotion", "killTasksUsingResources", self.names)
            elif self.is_moving:
                with suppress(EpisodeCutError):
                    self.hold_position()

    def hold_position(self) -> None:
        with self._lock:
            self._link.call("ALMotion", "killTasksUsingResources", self.names)
            self._move, self._move_end_time = None, -math.inf
            angles = self.read_angles().clip(*self._angle_limits)  # joint play can carry a link beyond its range
            self._link.call("ALMotion", "setAngles", self.names, angles.tolist(), _HOLD_SPEED)

    def ramp_stiffness(self, stiffness: float) -> None:
        """Ramp to `stiffness` at the measured angles. A limp joint would otherwise jump to its last command."""
        self.stiffness_setpoints = np.minimum(self.stiffness_setpoints, stiffness)
        self.hold_position()
        ramp = self._link.send_call("ALMotion", "stiffnessInterpolation", self.names, float(stiffness), _RAMP_DURATION)
        self._link.wait_for_result(ramp, _RAMP_DURATION)
        self.stiffness_setpoints = np.full(len(self.names), stiffness)

    def release_joints(self, indices: Sequence[int]) -> None:
        """Set the stiffness of the joints at `indices` to 0, without a ramp."""
        self.stiffness_setpoints = np.where(np.isin(np.arange(len(self.names)), indices), 0.0, self.stiffness_setpoints)
        self._link.call("ALMotion", "setStiffnesses", [self.names[index] for index in indices], 0.0)

    def find_blocked_joint(self, measured: Floats) -> str | None:
        """Return a blocked joint, if any. Poll while `is_moving`.

        Commands are read back from the robot, so link latency causes no false positive.
        """
        commanded = self._read_commands()
        blocked_indices = self._block_detector.find_blocked_joints(self._clock.now(), measured, commanded)
        return self.names[blocked_indices[0]] if blocked_indices else None

    def _read_commands(self) -> Floats:
        return np.array(self._link.call("ALMotion", "getAngles", self.names, False))

    def _send_move(self, times: Floats, angles: Floats) -> Call:
        _check_finite(angles)
        paths, joint_times = angles.T.tolist(), [times.tolist()] * len(self.names)
        self._move = self._link.send_call("ALMotion", "angleInterpolation", self.names, paths, joint_times, True)
        self._expect_motion(times[-1])
        return self._move

    def _withdraw_overdue_step(self) -> None:
        """Queue a cancellation behind an overdue step, which a stalled link would still deliver."""
        step = self._step
        is_overdue = self._clock.now() > self._move_end_time + _MAX_STEP_DELAY
        if step and step.call is self._move and not step.call.done and is_overdue:
            self._step = None
            step.receipt.check_sent = functools.cache(lambda: self._has_completed(step))
            self._link.send_unchecked("ALMotion", "killTasksUsingResources", self.names)

    def _has_completed(self, step: _Step) -> bool:
        """Return whether `step` ran before its cancellation arrived, as when only the reply was delayed."""
        target = step.angles[-1]
        if len(step.angles) > 1 and np.abs(target - step.start_angles).max() < ARM_GAP_LIMIT:
            return False  # the final command of a closed path does not show whether it ran
        return bool(np.abs(self._read_commands() - target).max() < _COMMAND_TOLERANCE)

    def _expect_motion(self, duration: float) -> None:
        if not self.is_moving:
            self._block_detector.clear_readings()
        self._move_end_time = self._clock.now() + duration

    def _confirm_move_sent(self, call: Call) -> bool:
        """Return True, or raise RefusedError if the robot refused `call`, before the move can be scored."""
        with self._lock:
            if call is self._move and call.done:
                self._cancel_move()
        return True

    def _cancel_move(self) -> None:
        """Kill the running move, behind which NAOqi would queue a new one."""
        move, self._move = self._move, None
        if move and move.done:
            self._link.wait_for_result(move)  # raises if the move was refused
        elif move:
            self._link.call("ALMotion", "killTasksUsingResources", self.names)


def find_limp_joint(link: Link, chains: Sequence[JointChain]) -> str | None:
    """Return a joint whose stiffness is below its setpoint. Its command follows its sensor, so it is never blocked."""
    setpoints = [chain.stiffness_setpoints for chain in chains]
    if not any(map(np.any, setpoints)):
        return None
    names = [name for chain in chains for name in chain.names]
    deficits = np.concatenate(setpoints) - link.call("ALMotion", "getStiffnesses", names)
    if any(chain.stiffness_setpoints is not previous for chain, previous in zip(chains, setpoints, strict=True)):
        return None  # another thread changed the stiffness during the call
    return names[deficits.argmax()] if deficits.max() > _STIFFNESS_TOLERANCE else None


def _check_finite(angles: Floats) -> None:
    if not np.isfinite(angles).all():
        raise DivergedError("A joint target is not a finite number. Nothing was sent to the robot.")
