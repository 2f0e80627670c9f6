"""Builds the policy's observations from scenes."""

from collections.abc import Callable

import numpy as np

from domain.arrays import Floats, Floats32, Indices
from domain.game.kinematics import compute_effector_poses, to_local
from domain.game.perception import Scene
from domain.game.rules import Rules
from domain.game.settings import ATTEMPT_STEPS, SWING_STEPS
from domain.plugin import FEATURES

_SWING_STEP_CODES = np.eye(ATTEMPT_STEPS, SWING_STEPS)  # one-hot during a swing, and then 0


class ObservationBuilder:
    """Concatenates the parts that `game.observation` names, then a plugin's features. Each is (N, size)."""

    def __init__(self, rules: Rules, active_joints: Indices) -> None:
        # The keys are those of `OBSERVATION_PARTS`, which settings files store.
        part_functions: dict[str, Callable[[Scene], Floats]] = {
            "joint_angles": lambda scene: np.degrees(scene.angles[:, active_joints]),
            "joint_change": lambda scene: np.degrees((scene.angles - scene.previous_angles)[:, active_joints]),
            "effector_position": lambda scene: compute_effector_poses(scene.angles, rules.rig.torso_height)[..., 3],
            "cup_pose": lambda scene: scene.cup[..., 2:].mT.reshape(-1, 6),  # the axis, then the base's position
            "ball_position": lambda scene: scene.ball - scene.knot,
            "ball_velocity": lambda scene: scene.ball_velocity,
            "ball_in_cup_frame": lambda scene: to_local(scene.cup, scene.ball),
            "sightings": lambda scene: scene.ball_measurements[:, :-1].reshape(-1, 9),
            "sighting_changes": lambda scene: -np.diff(scene.ball_measurements, axis=1).reshape(-1, 9),
            "step_delay": lambda scene: np.maximum(scene.time - scene.previous_time - rules.game.move_time, 0)[:, None],
            "swing_step": lambda scene: _SWING_STEP_CODES[scene.step_index % ATTEMPT_STEPS],
        }
        self._part_functions = [part_functions[name] for name in rules.game.observation]
        if compute_features := rules.plugin.get_function(FEATURES):
            size = len(rules.plugin.features)
            self._part_functions.append(lambda scene: compute_features.compute_array((len(scene.time), size), scene))

    def build_observations(self, scene: Scene) -> Floats32:
        return np.concatenate([compute_part(scene) for compute_part in self._part_functions], axis=1, dtype=np.float32)
