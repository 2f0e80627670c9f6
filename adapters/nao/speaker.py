"""Speech output through ALTextToSpeech."""

from contextlib import suppress

from adapters.nao.link import Call, Link
from domain.errors import EpisodeCutError


class Speaker:
    """Implements `Voice`. Errors are suppressed, because every message is also printed."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._pending_calls: list[Call] = []  # ALTextToSpeech.say returns when the sentence has been spoken

    def say(self, text: str) -> None:
        with suppress(EpisodeCutError):
            self._pending_calls.append(self._link.send_call("ALTextToSpeech", "say", text))

    def is_speaking(self) -> bool:
        self._pending_calls = [call for call in self._pending_calls if not call.done]
        return bool(self._pending_calls) and not self._link.is_broken

    def interrupt_speech(self) -> None:
        if self.is_speaking():
            self._pending_calls.clear()
            with suppress(EpisodeCutError):
                self._link.call("ALTextToSpeech", "stopAll")
