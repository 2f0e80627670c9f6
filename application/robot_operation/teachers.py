"""Human teachers: kinesthetic guidance of the limp arm, or teleoperation of the stiff arm."""

from abc import ABC, abstractmethod

import numpy as np

from application.robot_operation import prompts
from application.robot_operation.attended import COMPLIANT_STIFFNESS
from application.robot_operation.conversation import Conversation
from application.robot_operation.ports import ManualArm, Steering
from domain.game.ball_detection import drop_stale_samples, is_resting_in_cup
from domain.game.geometry import create_geometry
from domain.game.inspection import LONGEST_GAP, compute_longest_occlusion
from domain.game.recording import Recording, Samples
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.ports import Hardware

_TICK_PERIOD = 1 / 30  # s
_CATCH_WINDOW = 0.5  # s for which the ball has to be seen in the cup


class BaseHumanTeacher(ABC):
    """Implements `Teacher`. A demonstration ends with a catch, with Enter, or after `max_duration` s."""

    is_human = True

    def __init__(
        self, conversation: Conversation, hardware: Hardware, arm: ManualArm, rules: Rules, max_duration: float
    ) -> None:
        self._conversation, self._clock, self._body, self._arm = conversation, hardware.clock, hardware.body, arm
        self._rules, self._max_duration, self._is_pause_requested = rules, max_duration, False
        self._geometry, self._scaling = create_geometry(rules), ActionScaling(rules.game)

    def begin_demonstration(self) -> None:
        self._acquire_arm()
        self._conversation.keys.clear_input()
        self._conversation.tell(prompts.GO)
        self._joints, self._ball_measurements = (
            Samples(np.empty(0), np.empty((0, 5))),
            Samples(np.empty(0), np.empty((0, 3))),
        )
        self._start_time = self._tick_time = self._clock.now()
        self._is_caught = False

    def advance_demonstration(self) -> bool:
        self._tick_time = max(self._tick_time + _TICK_PERIOD, self._clock.now())
        self._clock.wait_until(self._tick_time)
        if (
            self._is_caught
            or self._conversation.keys.was_enter_pressed()
            or self._tick_time - self._start_time > self._max_duration
        ):
            self._release_arm()
            return False
        self._update_arm_target()
        return True

    def observe_samples(self, joints: Samples, ball_measurements: Samples) -> None:
        window_start = self._clock.now() - _CATCH_WINDOW
        self._joints = Samples.concatenate([self._joints, joints]).select_interval(window_start - _CATCH_WINDOW, np.inf)
        self._ball_measurements = Samples.concatenate([self._ball_measurements, ball_measurements]).select_interval(
            window_start, np.inf
        )
        latency = self._rules.model.tracker_latency
        self._is_caught = is_resting_in_cup(
            self._geometry, self._joints, drop_stale_samples(self._ball_measurements), latency
        )

    def should_keep(self, recording: Recording) -> bool:
        if self._rules.observed and not len(recording.ball_measurements):
            self._conversation.tell("The observer never saw the ball, so this one has to be done again.")
            return False
        prompt = prompts.REVIEW
        if self._rules.observed and (occlusion_time := compute_longest_occlusion(recording, self._rules)) > LONGEST_GAP:
            warning = f"The ball was hidden for {occlusion_time:.1f} seconds, so I would redo this one."
            prompt = prompts.Prompt(f"{warning} {prompt.text}", prompt.answers)
        answer = self._conversation.ask(prompt)
        self._is_pause_requested = answer == prompts.DISCARD
        return answer == prompts.KEEP

    def pause_if_requested(self) -> None:
        if self._is_pause_requested:
            self._is_pause_requested = False
            self._body.rest()
            self._conversation.ask(prompts.RESUME)

    @abstractmethod
    def _acquire_arm(self) -> None: ...

    @abstractmethod
    def _update_arm_target(self) -> None: ...

    @abstractmethod
    def _release_arm(self) -> None: ...


class HandTeacher(BaseHumanTeacher):
    def _acquire_arm(self) -> None:
        self._arm.set_stiffness(COMPLIANT_STIFFNESS)
        self._conversation.ask(prompts.HOLD_ARM)
        self._arm.release_joints(self._scaling.in_play.tolist())

    def _update_arm_target(self) -> None:
        """Do nothing: the operator moves the arm."""

    def _release_arm(self) -> None:
        self._arm.set_stiffness(COMPLIANT_STIFFNESS)
        self._conversation.tell(prompts.LET_GO)


class SteeringTeacher(BaseHumanTeacher):
    """Follows a `Steering` device within the range of play and a policy's speed limit."""

    def __init__(
        self,
        conversation: Conversation,
        hardware: Hardware,
        arm: ManualArm,
        rules: Rules,
        max_duration: float,
        steering: Steering,
        ready_prompt: prompts.Prompt,
    ) -> None:
        super().__init__(conversation, hardware, arm, rules, max_duration)
        self._steering, self._ready_prompt = steering, ready_prompt
        self._max_increment = np.zeros_like(self._scaling.largest_step)
        in_play = self._scaling.in_play
        self._max_increment[in_play] = self._scaling.largest_step[in_play] * _TICK_PERIOD / rules.game.move_time

    def _acquire_arm(self) -> None:
        self._conversation.ask(self._ready_prompt)
        self._conversation.count_down()
        self._steering.reset_center()
        self._target = self._scaling.start_pose

    def _update_arm_target(self) -> None:
        scaling = self._scaling
        target_angles = (scaling.start_pose + self._steering.read_offsets()).clip(scaling.lowest, scaling.highest)
        self._target = target_angles.clip(self._target - self._max_increment, self._target + self._max_increment)
        self._arm.set_target(self._target)

    def _release_arm(self) -> None:
        self._arm.halt()
        self._conversation.tell(prompts.LET_GO)
