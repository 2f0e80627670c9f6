"""The operator's input and output devices."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import attrs

from application.robot_operation.ports import Keys, TextOutput
from application.robot_operation.prompts import Prompt
from application.stop import Stop


@attrs.frozen
class OperatorConsole:
    screen: TextOutput
    keys: Keys
    stop: Stop
    show_buttons: Callable[[Prompt], AbstractContextManager[None]] | None = None  # replaces the printed prompt

    def display_prompt(self, prompt: Prompt) -> AbstractContextManager[None]:
        """Return a context that displays `prompt` while its answer is awaited."""
        if self.show_buttons:
            return self.show_buttons(prompt)
        choices = "; ".join(
            f"{answer.word}: {answer.key}" + (answer.pad and f" or {answer.pad} of the head")
            for answer in prompt.answers
        )
        self.screen.say(f"{prompt.text} [{choices}]")
        return nullcontext()
