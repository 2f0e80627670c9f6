"""Maps actions in [-1, 1] to joint targets within the limits, and back."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from domain.arrays import Floats, Floats32, Indices
from domain.errors import DivergedError
from domain.game.joints import JOINT_NAMES
from domain.game.settings import GameSettings


class ActionScaling:
    """Angles and targets are (5,) in rad. An action has one value per joint in `game.joints`."""

    def __init__(self, game: GameSettings) -> None:
        rules = game.arm.list_rules()
        self.in_play = np.array([JOINT_NAMES.index(name) for name in game.joints])
        self.start_pose: Floats = np.radians([rule.start_deg for rule in rules])
        self.lowest, self.highest = np.radians([rule.range_deg for rule in rules]).T
        self.largest_step: Floats = np.radians([rule.step_deg for rule in rules])

    @classmethod
    def stack_games(cls, games: Sequence[GameSettings]) -> ActionScaling:
        """Return a scaling whose limits and start pose are (N, 5). `games` may differ in `arm` alone."""
        scalings = [cls(game) for game in games]
        return scalings[0]._replace_arrays(lambda name: np.array([getattr(scaling, name) for scaling in scalings]))

    def select_games(self, indices: Indices) -> ActionScaling:
        """Return the rows `indices` of a result of `stack_games`, which repeat beyond its end."""
        return self._replace_arrays(lambda name: getattr(self, name).take(indices, axis=0, mode="wrap"))

    def _replace_arrays(self, get_array: Callable[[str], Floats]) -> ActionScaling:
        scaling = copy.copy(self)
        scaling.start_pose, scaling.lowest, scaling.highest, scaling.largest_step = map(
            get_array, ("start_pose", "lowest", "highest", "largest_step")
        )
        return scaling

    def compute_target_bounds(self, angles: Floats) -> tuple[Floats, Floats]:
        """Return the lower and upper bound of the next target.

        For `angles` out of range, both lie towards the range.
        """
        step_down, step_up = angles - self.largest_step, angles + self.largest_step
        return _clip(self.lowest, step_down, step_up), _clip(self.highest, step_down, step_up)

    def compute_target(self, action: Floats32, angles: Floats) -> Floats:
        if not np.isfinite(action).all():
            raise DivergedError(
                f"The policy returned the non-finite action {action.tolist()}. Nothing was sent to the arm."
            )
        low, high = self.compute_target_bounds(angles)
        fraction = (action.astype(np.float64) + 1) / 2
        target = np.zeros_like(angles) + self.start_pose
        target[..., self.in_play] = low[..., self.in_play] + fraction * (high - low)[..., self.in_play]
        return _clip(target, low, high)

    def compute_action(self, target: Floats, angles: Floats) -> Floats32:
        """Invert `compute_target`. A `target` outside the bounds gives values outside [-1, 1]."""
        low, high = self.compute_target_bounds(angles)
        action = np.divide(2 * target - low - high, high - low, out=np.zeros_like(low), where=high > low)
        return np.asarray(action[self.in_play], np.float32)


def _clip(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.minimum(np.maximum(values, low), high)  # a third of np.clip's time on five values
