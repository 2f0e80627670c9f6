"""A robot's measured posture, and the rule that decides whether it is at rest."""

import attrs


@attrs.frozen
class RobotPosture:
    role: str  # "learner" or "observer"
    is_reachable: bool = True  # if false, the other fields are unknown
    are_motors_on: bool = False
    is_crouched: bool = True
    has_fallen: bool = False

    @property
    def is_at_rest(self) -> bool:
        """Whether the motors are off and the robot cannot collapse. The observer holds no cup, so it may also sit."""
        is_stable = not self.has_fallen and (self.is_crouched or self.role == "observer")
        return self.is_reachable and not self.are_motors_on and is_stable

    def format_state(self) -> str:
        if not self.is_reachable:
            return f"The {self.role} cannot be reached, so its state is unknown."
        posture = "has fallen" if self.has_fallen else "is crouched" if self.is_crouched else "is not crouched"
        return f"The {self.role} {posture}, with its motors {'ON' if self.are_motors_on else 'off'}."
