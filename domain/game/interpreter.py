"""Applies the batched rules to the step records of one episode, live or stored, as a batch of one."""

import functools

import attrs
import numpy as np

from domain.arrays import Floats32
from domain.dynamics.kernel import Records
from domain.dynamics.readings import Readings, SampleBatch
from domain.episode import Step
from domain.game.ball_detection import drop_stale_samples
from domain.game.observation import ObservationBuilder
from domain.game.perception import PendingMoves, Perception, Scene, create_rig_parameters
from domain.game.recording import Samples, StepRecord
from domain.game.reward import RewardFunction, compute_calming_costs, is_on_target
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling

_ROUNDING_TOLERANCE = 1e-5
_INDICES = np.zeros(1, np.int64)


@attrs.frozen(eq=False)
class StepInterpretation:
    action: Floats32  # (actions,) in [-1, 1]: the action that maps to the step's command
    clipped: bool  # whether the command exceeded the step limit
    observation: Floats32  # (observations,)
    on_target: bool
    scene: Scene  # a batch of one


class Interpreter:
    """Call `interpret_step` for each step record in order, and `detect_win` and `score_step` for each result."""

    def __init__(self, rules: Rules, first: StepRecord) -> None:
        self._rules, (rigs, self._scaling, self._observation_builder) = rules, _prepare_rules(rules)
        self._perception, self._reward_function = Perception(rigs), RewardFunction(rules, 1)
        self._last_reported = first.ball_measurements.select(slice(0))
        self.scene = self._estimate_scene(first, None)
        self.first_observation: Floats32 = self._observation_builder.build_observations(self.scene)[0]

    def interpret_step(self, step_record: StepRecord) -> StepInterpretation:
        command = step_record.command
        assert command is not None, "only an episode's first step record has no command"
        action = self._scaling.compute_action(command.target, self.scene.angles[0])
        moves = PendingMoves(np.array([command.time], float), np.array([command.target], float))
        self.scene = self._estimate_scene(step_record, moves)
        return StepInterpretation(
            action=action.clip(-1, 1),
            clipped=bool(np.abs(action).max() > 1 + _ROUNDING_TOLERANCE),
            observation=self._observation_builder.build_observations(self.scene)[0],
            on_target=bool(is_on_target(self.scene, self._rules)[0]),
            scene=self.scene,
        )

    def detect_win(self, step: StepInterpretation) -> bool:
        return bool(self._reward_function.detect_wins(_INDICES, np.array([step.on_target]))[0])

    def score_step(self, step: StepInterpretation, won: bool) -> Step:
        wins = np.array([won])
        outcomes = self._reward_function.score_steps(
            _INDICES, wins, step.scene.miss, compute_calming_costs(step.scene, self._rules)
        )
        outcomes = self._reward_function.apply_plugin(_INDICES, outcomes, step.scene, step.action[None], wins)
        reward, terminated, truncated = outcomes
        return Step(step.action, step.observation, reward.item(), terminated.item(), truncated.item())

    def _estimate_scene(self, step_record: StepRecord, moves: PendingMoves | None) -> Scene:
        measurements = drop_stale_samples(step_record.ball_measurements, self._last_reported)
        if len(step_record.ball_measurements):
            self._last_reported = step_record.ball_measurements.select(slice(-1, None))
        readings = Readings(_create_batch(step_record.joints), _create_batch(measurements))
        return self._perception.estimate_scenes(_INDICES, np.array([step_record.time], float), readings, moves)


@functools.lru_cache(maxsize=64)  # every episode would otherwise rebuild them
def _prepare_rules(rules: Rules) -> tuple[Records, ActionScaling, ObservationBuilder]:
    scaling = ActionScaling(rules.game)
    return create_rig_parameters([rules]), scaling, ObservationBuilder(rules, scaling.in_play)


def _create_batch(samples: Samples) -> SampleBatch:
    times, values = (np.array(array[None], float, order="C") for array in (samples.times, samples.values))
    return SampleBatch(np.array([len(samples)]), times, values)
