"""A movement primitive used as a policy."""

from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats, Floats32
from domain.primitives.dmp import Primitive


@attrs.frozen(eq=False)
class Movement:
    """Open-loop policy. On a stepwise task it reads only the observation's last element, the step index."""

    primitive: Primitive
    steps: int
    at_once: bool  # the whole path is one action, as in a throw
    noise: Floats | float = 0.0  # (steps, D) on the forcing term
    path: Floats32 = attrs.field(init=False)  # (steps, D)

    @path.default
    def _compute_path(self) -> Floats32:
        return self.primitive.compute_path(self.steps, self.noise).astype(np.float32)

    def __call__(self, observation: Floats32) -> Floats32:
        return self.path if self.at_once else self.path[min(int(observation[-1]), self.steps - 1)].clip(-1, 1)

    def replace_weights(self, weights: Floats) -> Movement:
        return attrs.evolve(self, primitive=attrs.evolve(self.primitive, weights=weights))

    def get_state(self) -> dict[str, Any]:
        return {**attrs.asdict(self.primitive), "steps": self.steps, "at_once": self.at_once}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Movement:
        return cls(Primitive(state["start"], state["goal"], state["weights"]), state["steps"], state["at_once"])
