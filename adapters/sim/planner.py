"""Model-predictive control of the arm for the simulated teacher, using the cross-entropy method."""

import attrs
import numpy as np

from domain.arrays import Floats
from domain.cross_entropy import CrossEntropySearch
from domain.dynamics.flight import get_knot_position
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.rocking import compute_undisturbed_rotation
from domain.dynamics.settings import SimSettings
from domain.game.geometry import Geometry
from domain.plan_prediction import predict_ball_paths, score_ball_paths

_WIDE_SEARCH = CrossEntropySearch(iteration_count=6, candidate_count=64, elite_count=8, initial_std=0.6, elitism=True)
_LOCAL_SEARCH = attrs.evolve(_WIDE_SEARCH, iteration_count=3, candidate_count=32, initial_std=0.2)
_LOCAL_SEARCH_THRESHOLD = 0.045  # m of cost, below which the previous plan is only refined
_CLEARANCE = 0.012  # m required between the ball and the cup's wall or the arm
_TIME_PENALTY = 0.01  # m of cost per second
_INTRUSION_WEIGHT = 2.0
# While the string stays taut, the miss distance is nearly constant, so an energy term guides the search.
_ENERGY_RANGE = (0.7, 1.2)  # tether lengths above the knot, in which a catch is possible
_ENERGY_WEIGHTS = ((0.03, 0.08), (0.0, 0.5))  # miss distances in m, and the weight at each


class Planner:
    """Receding-horizon planner.

    A plan (K, 5) holds each joint's displacement in each of the next K control periods, as a fraction of
    `max_steps` (5,), which is in rad.
    """

    def __init__(self, sim: SimSettings, min_angles: Floats, max_angles: Floats, rng: np.random.Generator) -> None:
        self._world, self._geometry, self._rng = create_world_parameters([sim])[0], Geometry(sim), rng
        self._min_angles, self._max_angles = min_angles, max_angles

    def compute_poses(self, plans: Floats, start: Floats, max_steps: Floats) -> Floats:
        """Return the angles (..., K, 5) in rad that `plans` (..., K, 5) reach from `start` (5,)."""
        poses, pose = plans * max_steps, start
        for step in range(plans.shape[-2]):
            unbounded_pose = pose + poses[..., step, :]
            pose = poses[..., step, :] = np.minimum(np.maximum(unbounded_pose, self._min_angles), self._max_angles)
        return poses

    def reset_plan(self, step_count: int) -> None:
        self._plan, self._cost = np.zeros((step_count, len(self._min_angles))), np.inf
        self._steps_to_catch = step_count
        self._rotation: Floats | None = None

    def update_plan(self, recent_poses: Floats, ball: Floats, period: float, max_steps: Floats) -> Floats:
        """Return the plan for the ball state `ball` (6,). Call it once every `period` s.

        `recent_poses` (2, 5) holds the previous and the current pose, in rad.
        """
        ball_state = self._extend_ball_state(ball, recent_poses[1])

        def predict_paths(plans: Floats) -> tuple[Floats, Floats]:
            poses = np.empty((len(plans), plans.shape[1] + 2, plans.shape[2]))
            poses[:, :2], poses[:, 2:] = recent_poses, self.compute_poses(plans, recent_poses[1], max_steps)
            return predict_ball_paths(self._world, poses, period, ball_state)

        plan, is_refining = self._plan, self._cost < _LOCAL_SEARCH_THRESHOLD
        search, step_count = (_LOCAL_SEARCH, self._steps_to_catch) if is_refining else (_WIDE_SEARCH, len(plan))
        result = search.minimize_cost(
            lambda plans: self._compute_costs(predict_paths(plans)[0], step_count * period),
            plan[:step_count],
            self._rng,
        )
        plan[:step_count], self._cost = result.best, result.best_cost
        paths, (self._rotation,) = predict_paths(result.best[None])
        entry_fraction = score_ball_paths(self._world, paths, _CLEARANCE, 0.0)[1, 0] / paths.shape[1]
        self._steps_to_catch = min(int(entry_fraction * step_count) + 2, len(plan))
        self._plan = np.vstack([plan[1:], np.zeros_like(plan[:1])])
        return plan

    def _extend_ball_state(self, ball: Floats, pose: Floats) -> Floats:
        """Append the ball's rotation, which is predicted because it is not observed, and the knot's position."""
        knot = get_knot_position(self._world, self._geometry.compute_cup_poses(pose[None]), 0)
        if self._rotation is None:
            x, y, z, vx, vy, vz = ball.tolist()
            self._rotation = np.ravel(compute_undisturbed_rotation((x, y, z), (vx, vy, vz), knot))
        return np.concatenate([ball, self._rotation, knot])

    def _compute_costs(self, paths: Floats, duration: float) -> Floats:
        """Return the costs (N,), in m, of `paths` (N, T, 4) that last `duration` s."""
        tick_cost, energies = _TIME_PENALTY * duration / paths.shape[1], paths[:, ::6, 3]
        miss_distances, _, intrusions = score_ball_paths(self._world, paths, _CLEARANCE, tick_cost)
        energy_errors = np.abs(energies - energies.clip(*np.multiply(_ENERGY_RANGE, self._world["tether_length"])))
        energy_costs = np.interp(miss_distances, *_ENERGY_WEIGHTS) * energy_errors.mean(axis=1)
        return np.asarray(miss_distances + _INTRUSION_WEIGHT * intrusions + energy_costs)
