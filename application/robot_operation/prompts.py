"""The operator prompts. The virtual NAO's `ScriptedOperator` matches their exact texts."""

import attrs


@attrs.frozen
class Answer:
    word: str  # its first letter is the key
    pad: str = ""  # "front", "middle" or "rear" of the learner's head; "" for none

    @property
    def key(self) -> str:
        return self.word[0]


YES, NO = Answer("yes", "front"), Answer("no", "rear")
KEEP, REDO, DISCARD = Answer("keep", "front"), Answer("redo", "middle"), Answer("discard and pause", "rear")


@attrs.frozen
class Prompt:
    text: str
    answers: tuple[Answer, ...] = (YES, NO)


HANDS_CLEAR = Prompt("Are all hands clear?", (YES,))
FREE_BALL = Prompt("Let the ball hang freely. Are all hands clear?", (YES,))
IN_CUP = Prompt("Is the ball in the cup?")
RATE_MISS = Prompt(
    "How near did the ball come to going in?",
    (
        Answer("1, over 16 cm", "rear"),
        Answer("2, within 16 cm"),
        Answer("3, within 12 cm", "middle"),
        Answer("4, within 8 cm"),
        Answer("5, within 4 cm", "front"),
    ),
)
REMOVE_CUP = Prompt("Autonomous Life is on, and switching it off moves my arm blindly. Is the cup off my hand?")
MOUNT_CUP = Prompt("Mount the cup again. Is it on?", (YES,))
UNCLAMP_FEET = Prompt("My feet are about to turn. Are they unclamped?")
CLAMP_FEET = Prompt("My feet are parallel now. Clamp them. Are they fixed?", (YES,))
HOLD_ARM = Prompt("My arm is about to go limp. Are you holding it?", (YES,))
HOLD_LEADER = Prompt("Take the observer's right arm. Are you ready?", (YES,))
HOLD_GAMEPAD = Prompt("Take the gamepad. Are you ready?", (YES,))
REVIEW = Prompt("Keep this demonstration?", (KEEP, REDO, DISCARD))
RESUME = Prompt("I am resting. Carry on?", (YES,))
GO, LET_GO = "Go.", "That is it. Let go."
