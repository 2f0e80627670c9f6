"""Prompts, answers and countdowns, on in-memory ports."""

from types import SimpleNamespace

import pytest

from application.robot_operation import prompts
from application.robot_operation.conversation import Conversation
from application.robot_operation.operator_console import OperatorConsole
from application.settings.nao import NaoSettings
from application.stop import Stop
from domain.errors import StoppedError


class FakeDevices:
    """Implements `Clock`, `HeadPads`, `Keys` and `Voice`."""

    def __init__(self, touches=(), keys="", speech_time=0.0, **settings):
        self.time, self.said, self._touches, self._keys = 0.0, [], list(touches), list(keys)
        self.elapsed_times, self.interrupted, self._speech_time, self._speaking_until = [], [], speech_time, 0.0
        console = OperatorConsole(SimpleNamespace(say=lambda _: None), self, Stop())
        self.conversation = Conversation(console, self, self, self, self.elapsed_times.append, NaoSettings(**settings))

    def now(self):
        return self.time

    def wait_until(self, time):
        self.time = time

    def take_touches(self):
        due = {pad: touch_time for touch_time, pad in self._touches if touch_time <= self.time}
        self._touches = [touch for touch in self._touches if touch[0] > self.time]
        return due

    def read_key(self):
        return self._keys.pop(0) if self._keys else None

    def clear_input(self):
        pass

    def say(self, text):
        self.said.append(text)
        self._speaking_until = max(self._speaking_until, self.time) + self._speech_time

    def is_speaking(self):
        return self.time < self._speaking_until

    def interrupt_speech(self):
        if self.is_speaking():
            self.interrupted.append(self.said[-1])
            self._speaking_until = self.time


@pytest.mark.parametrize(
    ("devices", "prompt", "answer"),
    [
        ({"touches": [(1, "front")]}, prompts.IN_CUP, prompts.YES),
        ({"touches": [(1, "middle"), (1.1, "rear")]}, prompts.IN_CUP, prompts.NO),
        ({"touches": [(1, "middle")]}, prompts.REVIEW, prompts.REDO),
        ({"keys": "xn"}, prompts.IN_CUP, prompts.NO),
        ({"keys": "d"}, prompts.REVIEW, prompts.DISCARD),
    ],
)
def test_answer_is_parsed_from_touch_or_key(devices, prompt, answer):
    assert FakeDevices(**devices).conversation.ask(prompt) == answer


@pytest.mark.parametrize("touches", [[(0.1, "front")], [(1, "middle")], [(1, "front"), (1.1, "rear")]])
def test_early_or_ambiguous_touch_raises_stopped_error(touches):
    with pytest.raises(StoppedError):
        FakeDevices(touches).conversation.ask(prompts.IN_CUP)


def test_check_waiting_receives_elapsed_time():
    devices = FakeDevices([(30, "front")])
    devices.conversation.ask(prompts.IN_CUP)
    assert devices.elapsed_times[-1] == pytest.approx(30, abs=0.1)


def test_hands_are_confirmed_clear_before_the_countdown():
    devices = FakeDevices(keys="y")
    devices.conversation.wait_for_clear_hands()
    assert devices.said == [prompts.HANDS_CLEAR.text, "Moving in 3", "2", "1"]
    assert devices.time == 3


def test_touch_aborts_countdown_but_restarts_rest_countdown():
    with pytest.raises(StoppedError):
        FakeDevices([(1.5, "front")], unattended=True).conversation.wait_for_clear_hands()
    devices = FakeDevices([(1.5, "front")])
    devices.conversation.count_down_to_rest()
    assert devices.time == 5


def test_countdown_waits_for_a_message_and_interrupts_only_its_own_numbers():
    devices = FakeDevices(speech_time=1.5)
    devices.conversation.tell(prompts.LET_GO)
    devices.conversation.count_down()
    assert devices.interrupted == ["Moving in 3", "2"]
    assert devices.time == pytest.approx(1.5 + 3, abs=0.06)


def test_warning_waits_for_speech_only_until_its_deadline():
    devices = FakeDevices(speech_time=1000.0)
    devices.conversation.warn_operator("Hold the cup.")
    assert devices.interrupted == ["Hold the cup."]
    assert 3 + 2 < devices.time < 3 + 4


def test_touch_during_a_message_raises_stopped_error():
    devices = FakeDevices([(1.0, "front")], speech_time=2.0)
    devices.conversation.tell(prompts.LET_GO)
    with pytest.raises(StoppedError):
        devices.conversation.ask(prompts.IN_CUP)
