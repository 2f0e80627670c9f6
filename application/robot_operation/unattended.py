"""The `Operator` port without a person: the robot verifies catches and frees the ball itself."""

import attrs
import numpy as np

from application.game.ball_ejection import FAST_SPEED, compute_tilted_pose, eject_ball
from application.game.supervisor import CATCH_WINDOW, RobotSupervisor
from application.robot_operation import prompts
from application.robot_operation.ball_settling import BallSettler
from application.robot_operation.conversation import Conversation
from application.stop import Stop
from domain.game.ball_detection import is_resting_in_cup
from domain.game.blocking import ARM_GAP_LIMIT
from domain.game.rules import Rules
from domain.ports import Hardware

_MAX_EJECTION_ATTEMPTS = 3
_MIN_VERDICT_TIME, _VERDICT_TIMEOUT = 0.5, 2.0  # s; a slow or noisy tracker needs more than the minimum


def make_unattended(hardware: Hardware, conversation: Conversation, rules: Rules, stop: Stop) -> Hardware:
    return attrs.evolve(hardware, operator=UnattendedOperator(conversation, hardware, rules, stop))


class UnattendedOperator:
    """Implements `Operator`."""

    def __init__(self, conversation: Conversation, hardware: Hardware, rules: Rules, stop: Stop) -> None:
        self._conversation, self._hardware, self._rules = conversation, hardware, rules
        self._supervisor, self._has_tried_freeing = RobotSupervisor(hardware, rules, stop), False
        self._settler = BallSettler(hardware, self._supervisor, rules)

    def tell(self, message: str) -> None:
        self._conversation.tell(message)

    def ask(self, question: str) -> bool:
        """Handle a `question` about an undetected ball: try once to free it, then rest and wait for a person."""
        if not self._has_tried_freeing:
            self._has_tried_freeing = True
            if self._try_to_free_ball():
                return True
        self._hardware.body.rest()
        if not self._conversation.ask_confirmation(prompts.Prompt(question)):
            return False
        self._conversation.ask(prompts.HANDS_CLEAR)
        self._hardware.body.stand()
        return True

    def confirm_win(self) -> bool:
        """Return whether the ball stays in the cup while the cup is turned upright and moved sideways."""
        supervisor, final_pose = self._supervisor, self._hardware.arm.read().values[-1]
        if self._rules.rig.velcro and not self._is_ball_in_cup():  # without velcro, the ball could fall out meanwhile
            return False
        upright_pose = compute_tilted_pose(
            supervisor, final_pose.clip(supervisor.scaling.lowest, supervisor.scaling.highest), upwards=True
        )
        supervisor.move_to(upright_pose, FAST_SPEED)
        if self._is_ball_in_cup():
            supervisor.move_to(supervisor.compute_side_pose(upright_pose))
            if self._is_ball_in_cup():
                supervisor.wait_supervised(CATCH_WINDOW / 2)  # leaves unread measurements for `prepare_episode`
                return True
        supervisor.move_to(final_pose.clip(supervisor.scaling.lowest, supervisor.scaling.highest), FAST_SPEED)
        return False

    def free_ball(self) -> None:
        self._has_tried_freeing = False
        while not self._try_to_free_ball():
            self._hardware.body.rest()
            self.tell("I cannot free the ball by myself. Resting until somebody comes.")
            self._conversation.ask(prompts.FREE_BALL)
            self._hardware.body.stand()

    def _try_to_free_ball(self) -> bool:
        start_pose = self._supervisor.scaling.start_pose
        if np.abs(self._hardware.arm.read().values[-1] - start_pose).max() > ARM_GAP_LIMIT:
            self._supervisor.move_to(start_pose)
        for _ in range(_MAX_EJECTION_ATTEMPTS):
            if self._settler.settle_ball():
                return True
            if self._rules.rig.velcro and self._is_ball_in_cup():
                return False
            eject_ball(self._hardware, self._supervisor, self._rules)
        return self._settler.settle_ball()

    def _is_ball_in_cup(self) -> bool:
        """Measure until the ball is seen at rest in the cup or away from it. A ball against the cup times out."""
        supervisor, latency = self._supervisor, self._rules.model.tracker_latency
        stream = supervisor.stream_samples(_MIN_VERDICT_TIME)
        while True:
            joints, ball_measurements = next(stream)
            if is_resting_in_cup(self._settler.geometry, joints, ball_measurements, latency):
                return True
            is_away = len(ball_measurements) > 0 and not supervisor.is_near_cup(joints, ball_measurements)
            if is_away or np.ptp(joints.times) > _VERDICT_TIMEOUT:
                return False
