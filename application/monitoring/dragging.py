"""Demonstrations in the simulator, made by dragging the arm with a pointer in slow motion."""

import time
from collections import deque
from typing import Protocol

import numpy as np

from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import DragCommand, DragMarkers, FrameEvent
from application.robot_operation import prompts
from application.settings.schema import Settings
from domain.arrays import Floats
from domain.game.derivation import LEAD_IN
from domain.game.geometry import Geometry
from domain.game.joints import WRIST
from domain.game.paths import interpolate_path
from domain.game.recording import Recording
from domain.game.scaling import ActionScaling
from domain.ports import Snapshot, Teacher, World

SLOWDOWN_FACTOR = 6.0

_FRAME_TIME, _FRAMES_PER_PLAN = 0.0075, 22  # simulated s
_POINTER_GAIN = 0.5  # fraction of the distance to the pointer covered per frame; smooths pointer jitter
_HINT_LEAD_TIME = 0.05  # simulated s; compensates for the user's reaction time
_ATTEMPT_TIMEOUT, _TIME_AFTER_CATCH = 10.0, 0.3  # simulated s
_POLL_INTERVAL = 0.05  # s
_REVIEW_PROMPT = prompts.Prompt(f"Caught! {prompts.REVIEW.text}", (prompts.KEEP, prompts.REDO))


class GuidancePlanner(Protocol):
    def suggest_poses(self, past_poses: Floats, interval: float) -> Floats:
        """Return future poses (K, 5) in rad, spaced `interval` s apart.

        `past_poses` (2, 5) holds the poses one interval ago and now.
        """


class DraggingTeacher(Teacher):
    """A teacher that follows the user's pointer. Simulated time advances only while the pointer is pressed.

    The pointer controls two of the arm's three degrees of freedom. `guidance` controls the wrist and provides the hint
    marker.
    """

    is_human = True

    def __init__(self, world: World, guidance: GuidancePlanner, settings: Settings, channel: JobChannel) -> None:
        self._world, self._clock, self._guidance, self._channel = world, world.hardware.clock, guidance, channel
        self._rig, self._geometry, self._scaling = settings.sim, Geometry(settings.sim), ActionScaling(settings.game)
        in_play = self._scaling.in_play
        self._dragged_joints, self._max_frame_delta = (
            in_play[in_play != WRIST],
            np.zeros_like(self._scaling.largest_step),
        )
        self._max_frame_delta[in_play] = self._scaling.largest_step[in_play] * _FRAME_TIME / settings.game.move_time
        self._latest_frame: deque[Snapshot] = deque(maxlen=1)

    def begin_demonstration(self) -> None:
        self._world.set_frame_callback(1 / _FRAME_TIME, self._latest_frame.append)
        self._clock.wait_until(self._clock.now() + LEAD_IN)
        self._target = self._previous_target = self._world.truth.get_angles()
        self._end_time, self._next_frame_time, self._caught = (
            self._clock.now() + _ATTEMPT_TIMEOUT,
            time.monotonic(),
            False,
        )
        self._channel.clear_input()

    def advance_demonstration(self) -> bool:
        past_poses, interval = np.array([self._previous_target, self._target]), _FRAME_TIME * _FRAMES_PER_PLAN
        poses = np.vstack([past_poses, self._guidance.suggest_poses(past_poses, interval)])
        pose_times, self._previous_target = interval * np.arange(-1.0, len(poses) - 1), self._target
        for frame_index in range(1, _FRAMES_PER_PLAN + 1):
            planned_pose, hint_pose = interpolate_path(
                pose_times, poses, frame_index * _FRAME_TIME + np.array([0, _HINT_LEAD_TIME])
            )
            self._show_frame(hint=hint_pose)
            if self._clock.now() > self._end_time or not (pointer := self._wait_for_pointer()):
                self._world.set_frame_callback(1 / _FRAME_TIME, None)
                if not self._caught:
                    self._channel.say("No catch in that try. The next one is ready.")
                return False
            self._move_arm(pointer, planned_pose[WRIST])
        return True

    def should_keep(self, recording: Recording) -> bool:
        self._channel.set_playing(True)  # a pause waits for the answer, so that it does not discard the catch
        with self._channel.display_prompt(_REVIEW_PROMPT):
            while not (key := self._channel.read_key()):
                self._channel.stop.check()
                time.sleep(_POLL_INTERVAL)
        self._channel.set_playing(False)
        return key == prompts.KEEP.key

    def _show_frame(self, hint: Floats) -> None:
        drag_markers = DragMarkers(*self._compute_hand_positions(np.array([self._world.truth.get_angles(), hint])))
        self._channel.send_frames(FrameEvent("simulated", self._rig, list(self._latest_frame), drag_markers))

    def _wait_for_pointer(self) -> DragCommand | None:
        """Return the pointer position, or None if the user aborts. After a catch, return the current target."""
        self._next_frame_time = max(self._next_frame_time + SLOWDOWN_FACTOR * _FRAME_TIME, time.monotonic())
        time.sleep(max(self._next_frame_time - time.monotonic(), 0))
        while not self._channel.was_enter_pressed():
            self._channel.stop.check()
            if self._caught:
                return DragCommand(*self._compute_hand_positions(self._target[None])[0, 1:])
            if pointer := self._channel.pointer:
                return pointer
            time.sleep(_POLL_INTERVAL)
        return None

    def _move_arm(self, pointer: DragCommand, wrist_angle: float) -> None:
        scaling, last_target, difference_step = self._scaling, self._target, 1e-3
        position, *perturbed_positions = self._compute_hand_positions(
            np.vstack([last_target, last_target + difference_step * np.eye(len(last_target))[self._dragged_joints]])
        )[:, 1:]
        jacobian = (np.reshape(perturbed_positions, (-1, 2)) - position).T / difference_step
        target_angles = last_target.copy()
        target_angles[self._dragged_joints] += (
            _POINTER_GAIN * np.linalg.pinv(jacobian) @ (np.array([pointer.left, pointer.up]) - position)
        )
        target_angles[WRIST] = wrist_angle
        self._target = target_angles.clip(scaling.lowest, scaling.highest).clip(
            last_target - self._max_frame_delta, last_target + self._max_frame_delta
        )
        # A second waypoint keeps the interpolated velocity from dropping to zero at the end of each frame.
        extrapolated_target = (2 * self._target - last_target).clip(scaling.lowest, scaling.highest)
        self._world.guide_arm(np.array([_FRAME_TIME, 2 * _FRAME_TIME]), np.array([self._target, extrapolated_target]))
        self._clock.wait_until(self._clock.now() + _FRAME_TIME)
        if not self._caught and self._world.truth.is_caught():
            self._caught, self._end_time = True, self._clock.now() + _TIME_AFTER_CATCH

    def _compute_hand_positions(self, poses: Floats) -> Floats:
        """Return the cup base positions (N, 3) in m for `poses` (N, 5) in rad, with the wrist angle set to 0."""
        return self._geometry.compute_cup_poses(poses * (np.arange(poses.shape[1]) != WRIST))[:, :, 3]
