"""The game in a batch of simulated worlds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats32, Indices
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import TICK, WorldBatch
from domain.episode import BatchStep
from domain.game.derivation import LEAD_IN
from domain.game.joints import ARM
from domain.game.observation import ObservationBuilder
from domain.game.perception import PendingMoves, Perception, create_rig_parameters
from domain.game.reward import RewardFunction, compute_calming_costs, is_on_target
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.game.timing import POLICY_TIME, compute_due_time, compute_read_time


class GameBatch:
    """Implements `BatchEnvironment`. The games may differ in `rig`, `model` and `game.arm` alone.

    Each method acts on the games at `indices` (N,). An episode depends only on its game, its seed and its actions.
    Heat is not modelled, and a lost ball does not cut an episode.
    """

    def __init__(
        self, games: Sequence[Rules], worlds: Sequence[SimSettings], game_count: int, tick: float = TICK
    ) -> None:
        """Game n believes `games[n]` and plays in `worlds[n]`. Both sequences repeat up to `game_count`."""
        self._rules = rules = games[0]
        self._scaling, self.game_count = ActionScaling.stack_games([one.game for one in games]), game_count
        self.observation_size, self.action_size = rules.observation_size, len(rules.game.joints)
        parameters = np.resize(create_world_parameters(worlds), game_count)
        self.worlds = WorldBatch(parameters, self._scaling.start_pose, rules.game.move_time, tick)
        self._perception = Perception(np.resize(create_rig_parameters(games), game_count))
        self._observation_builder = ObservationBuilder(rules, self._scaling.in_play)
        self._reward_function = RewardFunction(rules, self.game_count)
        self._due_times = np.zeros(self.game_count)  # s, of each game's next command
        self._angles = np.zeros((self.game_count, len(ARM)))  # rad, the latest readings

    def reset_games(self, indices: Indices, seeds: NDArray[np.uint64]) -> Floats32:
        """Begin new episodes, and return their first observations (N, observations)."""
        self.worlds.reset_worlds(indices, seeds)
        self._reward_function.begin_episodes(indices)
        readings = self.worlds.read_sensors(indices, np.full(len(indices), LEAD_IN))
        times = readings.joints.times.max(axis=1) + POLICY_TIME * self._rules.game.steady_clock
        scene = self._perception.estimate_scenes(indices, times, readings, None)
        self._due_times[indices], self._angles[indices] = times, scene.angles
        return self._observation_builder.build_observations(scene)

    def step_games(self, indices: Indices, actions: Floats32) -> BatchStep:
        """Apply `actions` (N, actions). The simulator's truth stands for the operator who confirms a win."""
        rules, worlds = self._rules, self.worlds
        targets = self._scaling.select_games(indices).compute_target(actions, self._angles[indices])
        moves = PendingMoves(self._due_times[indices], targets)
        worlds.send_commands(indices, *moves)
        readings = worlds.read_sensors(indices, compute_read_time(moves.send_times, rules))
        times = compute_due_time(moves.send_times, readings.joints, rules)
        scene, caught = self._perception.estimate_scenes(indices, times, readings, moves), worlds.get_catches(indices)
        self._due_times[indices], self._angles[indices] = times, scene.angles
        won = self._reward_function.detect_wins(indices, is_on_target(scene, rules)) & caught
        outcomes = self._reward_function.score_steps(indices, won, scene.miss, compute_calming_costs(scene, rules))
        outcomes = self._reward_function.apply_plugin(indices, outcomes, scene, actions.clip(-1, 1), won)
        observations = self._observation_builder.build_observations(scene)
        return BatchStep(observations, *outcomes, caught)
