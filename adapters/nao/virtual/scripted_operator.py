"""A simulated operator, which reacts to spoken prompts: it handles the ball, demonstrates, and answers by touch."""

import queue
import threading
from typing import cast

from adapters.nao.clock import WallClock
from adapters.nao.virtual.components import SimulationComponents
from adapters.nao.virtual.guiding_hand import GuidingHand
from adapters.nao.virtual.learner import VirtualLearner
from adapters.nao.virtual.robot import VirtualRobot
from adapters.nao.virtual.service import WorldLock
from application.robot_operation import prompts
from domain.ports import Rater, World

_REACTION_TIME = 0.7  # s
_TAP_DURATION = 0.15  # s


class ScriptedOperator:
    """`mode` is "full" (handles the rig and answers), "hands" (only handles the rig) or "none" (absent)."""

    def __init__(
        self,
        mode: str,
        components: SimulationComponents,
        learner: VirtualLearner,
        observer: VirtualRobot,
        clock: WallClock,
        lock_world: WorldLock,
    ) -> None:
        self._mode, self._world, self._learner, self._observer = mode, components.world, learner, observer
        self._clock, self._lock_world = clock, lock_world
        self._hand = GuidingHand(components, clock, lock_world, self._is_queue_empty)
        self._teacher = components.create_teacher(cast(World, self._hand))
        self._is_teaching = self._has_retried = False
        self._sentences: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._process_speech, name="scripted-operator")
        self._thread.start()

    def handle_speech(self, text: str) -> None:
        if self._mode != "none":
            self._sentences.put(text)

    def close(self) -> None:
        self._sentences.put(None)
        self._thread.join()

    def _is_queue_empty(self) -> bool:
        return self._sentences.empty()

    def _process_speech(self) -> None:
        while (text := self._sentences.get()) is not None:
            if text == prompts.GO:
                self._demonstrate_catch()
            elif text.endswith("?"):
                self._clock.wait_until(self._clock.now() + _REACTION_TIME)
                with self._lock_world():
                    answer = self._handle_question(text) if self._is_queue_empty() else None
                    if answer and self._mode == "full":
                        self._learner.pads[answer.pad] = _TAP_DURATION

    def _handle_question(self, question: str) -> prompts.Answer:
        match question:
            case prompts.IN_CUP.text:
                return prompts.YES if self._world.truth.is_caught() else prompts.NO
            case prompts.RATE_MISS.text:  # the three head pads give only the ratings 1, 3 and 5
                return prompts.RATE_MISS.answers[(cast(Rater, self._world.hardware.operator).rate_miss() - 1) // 2 * 2]
            case prompts.FREE_BALL.text:
                self._has_retried = False
                self._world.hardware.operator.free_ball()
            case prompts.REMOVE_CUP.text | prompts.MOUNT_CUP.text:
                self._learner.cup_mounted = question == prompts.MOUNT_CUP.text
            case prompts.UNCLAMP_FEET.text | prompts.CLAMP_FEET.text:
                self._learner.feet_clamped = question == prompts.CLAMP_FEET.text
            case prompts.HOLD_ARM.text | prompts.HOLD_LEADER.text | prompts.HOLD_GAMEPAD.text:
                self._is_teaching = question != prompts.HOLD_GAMEPAD.text
                self._hand.leader = self._observer if question == prompts.HOLD_LEADER.text else None
            case _ if question.endswith(prompts.REVIEW.text):
                return prompts.KEEP if question == prompts.REVIEW.text else prompts.REDO
            case _ if question.endswith("Try again?"):  # one retry: it cannot correct the light or the aim
                self._world.hardware.operator.free_ball()
                self._has_retried = not self._has_retried
                return prompts.YES if self._has_retried else prompts.NO
        return prompts.YES

    def _demonstrate_catch(self) -> None:
        """Repeat attempts until the ball is in the cup or the robot speaks again."""
        hand, is_attempt_running = self._hand, False
        hand.acquire_arm()
        while self._is_teaching and self._is_queue_empty() and not hand.is_caught():
            if not is_attempt_running:
                hand.pause_motion()
                self._teacher.begin_demonstration()
            is_attempt_running = self._teacher.advance_demonstration()
