"""Spoken and printed operator prompts, answered by key or by the learner's head pads."""

import math
from collections.abc import Callable, Mapping, Sequence

from application.robot_operation.operator_console import OperatorConsole
from application.robot_operation.ports import HeadPads, Voice
from application.robot_operation.prompts import FREE_BALL, HANDS_CLEAR, YES, Answer, Prompt
from application.settings.nao import NaoSettings
from domain.errors import StoppedError
from domain.game.safety import TOUCHED
from domain.ports import Clock

_POLL_INTERVAL = 0.05  # s
_MIN_ANSWER_DELAY = 0.5  # s; an earlier touch is a stop request for the preceding move
_CONFIRMATION_LIFETIME = 5.0  # s for which a hands-clear confirmation is valid
_MULTI_TOUCH_WINDOW = 0.2  # s within which touches of several pads count as one
_SPEECH_LATENCY, _SECONDS_PER_CHARACTER = 2.0, 0.12  # s; upper bounds, which give a message's deadline


class Conversation:
    def __init__(
        self,
        console: OperatorConsole,
        speaker: Voice,
        pads: HeadPads,
        clock: Clock,
        check_waiting: Callable[[float], None],
        settings: NaoSettings,
    ) -> None:
        """`check_waiting` receives a prompt's elapsed time in s, and raises to end the wait."""
        self._screen, self.keys, self._stop = console.screen, console.keys, console.stop
        self._display_prompt = console.display_prompt
        self._speaker, self._pads, self._clock, self._check_waiting = speaker, pads, clock, check_waiting
        self._settings = settings
        self._hands_clear_time = self._speech_deadline = -math.inf

    def tell(self, message: str) -> None:
        """Print and queue `message` without blocking. The next prompt or countdown waits until it is spoken."""
        self._screen.say(message)
        start = max(self._speech_deadline, self._clock.now() + _SPEECH_LATENCY)
        self._speech_deadline = start + _SECONDS_PER_CHARACTER * len(message)
        self._speaker.say(message)

    def ask_confirmation(self, prompt: Prompt) -> bool:
        return self.ask(prompt) == YES

    def ask(self, prompt: Prompt) -> Answer:
        self._wait_for_speech(self._check_not_stopped)
        self.keys.clear_input()
        with self._display_prompt(prompt):
            try:
                answer = self._await_answer(prompt)
            finally:
                self._speaker.interrupt_speech()  # the rest of an answered question would delay the next message
        self._hands_clear_time = self._clock.now() if prompt in (HANDS_CLEAR, FREE_BALL) else -math.inf
        return answer

    def wait_for_clear_hands(self) -> None:
        """Get a hands-clear confirmation, unless unattended, and count down. Call this before stiffening joints."""
        if not self._settings.unattended and self._clock.now() - self._hands_clear_time > _CONFIRMATION_LIFETIME:
            self.ask(HANDS_CLEAR)
        self._hands_clear_time = -math.inf
        self.count_down()

    def count_down(self) -> None:
        self._stop.check()
        if not self._run_countdown(self._stop.check):
            raise StoppedError(TOUCHED)

    def count_down_to_rest(self) -> None:
        """Count down before a rest. A touch restarts the countdown, and requests a stop after the rest."""
        while not self._run_countdown(lambda: None):
            self._stop.request()

    def warn_operator(self, message: str) -> None:
        """Speak `message`, then wait `nao.countdown` s for the operator to react."""
        self.tell(message)
        self._wait_for_speech(lambda: None)
        self._wait_seconds(self._settings.countdown)

    def _wait_for_speech(self, check_abort: Callable[[], None]) -> None:
        """Wait until all messages have been spoken or their deadline has passed. `check_abort` may raise."""
        while self._speaker.is_speaking() and self._clock.now() < self._speech_deadline:
            check_abort()
            self._wait_seconds(_POLL_INTERVAL)
        self._speech_deadline = -math.inf
        self._speaker.interrupt_speech()

    def _check_not_stopped(self) -> None:
        self._stop.check()
        self._check_waiting(0.0)
        if self._pads.take_touches():
            raise StoppedError(TOUCHED)

    def _await_answer(self, prompt: Prompt) -> Answer:
        prompt_time = self._clock.now()
        self._speaker.say(prompt.text)
        while True:
            self._stop.check()
            if touches := self._pads.take_touches():
                return self._parse_touch_answer(prompt, touches, prompt_time)
            key = self.keys.read_key()
            for answer in prompt.answers:
                if key == answer.key:
                    return answer
            self._check_waiting(self._clock.now() - prompt_time)
            self._wait_seconds(_POLL_INTERVAL)

    def _run_countdown(self, check_abort: Callable[[], None]) -> bool:
        self._wait_for_speech(check_abort)
        self._screen.say(f"Hands clear: moving in {self._settings.countdown} s.")
        for remaining_seconds in range(self._settings.countdown, 0, -1):
            self._speaker.interrupt_speech()  # speech queues, and a late number is worse than none
            self._speaker.say(
                f"Moving in {remaining_seconds}"
                if remaining_seconds == self._settings.countdown
                else str(remaining_seconds)
            )
            self._wait_seconds(1.0)
            check_abort()
            if self._pads.take_touches():
                return False
        return True

    def _parse_touch_answer(self, prompt: Prompt, touches: Mapping[str, float], prompt_time: float) -> Answer:
        """Return the answer for `touches`. Raise StoppedError for an early or ambiguous touch."""
        self._wait_seconds(_MULTI_TOUCH_WINDOW)
        pads = {*touches, *self._pads.take_touches()}
        # A touch of an outer pad often triggers the middle pad too.
        answer = _find_answer_by_pad(prompt.answers, pads - {"middle"} or pads)
        if min(touches.values()) < prompt_time + _MIN_ANSWER_DELAY or answer is None:
            raise StoppedError(TOUCHED)
        return answer

    def _wait_seconds(self, seconds: float) -> None:
        self._clock.wait_until(self._clock.now() + seconds)


def _find_answer_by_pad(answers: Sequence[Answer], pads: set[str]) -> Answer | None:
    return next((answer for answer in answers if pads == {answer.pad}), None)
