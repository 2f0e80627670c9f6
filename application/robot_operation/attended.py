"""The `Operator` port for a human operator."""

from application.robot_operation import prompts
from application.robot_operation.conversation import Conversation
from domain.ports import Arm, Body

COMPLIANT_STIFFNESS = 0.6  # holds the arm's weight, and yields to a hand


class AttendedOperator:
    """Implements `Rater`."""

    def __init__(self, conversation: Conversation, arm: Arm, body: Body) -> None:
        self._conversation, self._arm, self._body = conversation, arm, body

    def tell(self, message: str) -> None:
        self._conversation.tell(message)

    def ask(self, question: str) -> bool:
        """Ask `question` with a compliant arm, since the operator may handle the rig before answering."""
        self._arm.set_stiffness(COMPLIANT_STIFFNESS)
        if not self._conversation.ask_confirmation(prompts.Prompt(question)):
            return False
        self._body.stand()
        return True

    def free_ball(self) -> None:
        self._arm.set_stiffness(COMPLIANT_STIFFNESS)
        self._conversation.ask(prompts.FREE_BALL)
        self._body.stand()

    def confirm_win(self) -> bool:
        return self._conversation.ask_confirmation(prompts.IN_CUP)

    def rate_miss(self) -> int:
        return int(self._conversation.ask(prompts.RATE_MISS).key)
