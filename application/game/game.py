"""Ball-in-a-Cup as an `Environment`, on any hardware."""

from collections.abc import Mapping

import attrs

from application.game.scheduler import ControlLoopScheduler
from application.game.supervisor import RobotSupervisor
from application.stop import Stop
from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.errors import EpisodeCutError
from domain.game.derivation import derive_episode
from domain.game.interpreter import Interpreter
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.plugin import GAME_FUNCTIONS
from domain.ports import Hardware

_MAX_OCCLUSION = 3.0  # s without a ball measurement
MAX_FINAL_OCCLUSION = 1.0  # s; an episode that ends in a longer occlusion is cut, not scored as a miss
BALL_LOST_MESSAGE = "The observer has lost the ball. Check its aim and the light."


class Game:
    """One step is one joint-space command."""

    def __init__(self, hardware: Hardware, rules: Rules, stop: Stop) -> None:
        self._hardware, self._rules = hardware, rules
        self._supervisor = RobotSupervisor(hardware, rules, stop)
        self._scheduler = ControlLoopScheduler(hardware, rules, self._supervisor)
        rules.plugin.check_loaded(GAME_FUNCTIONS)  # before the arm moves
        self.observation_size = rules.observation_size
        self.action_size = len(rules.game.joints)

    def reset(self, seed: int) -> Floats32:
        """Prepare the robot and return the first observation. `seed` is unused."""
        first_record = self._scheduler.begin_episode()
        if not len(first_record.ball_measurements):
            raise EpisodeCutError(BALL_LOST_MESSAGE)
        self._step_records = [first_record]
        self._interpreter = Interpreter(self._rules, first_record)
        return self._interpreter.first_observation

    def step(self, action: Floats32) -> Step:
        target = self._supervisor.scaling.compute_target(action, self._interpreter.scene.angles[0])
        step_record = self._scheduler.execute_step(self._step_records[-1], target)
        reading = self._interpreter.interpret_step(step_record)
        is_last_step = len(self._step_records) == self._rules.game.max_steps
        is_ball_lost = self._interpreter.scene.ball_unseen_for.item() > (
            MAX_FINAL_OCCLUSION if is_last_step else _MAX_OCCLUSION
        )
        if self._interpreter.detect_win(reading) or is_ball_lost:  # the cup can occlude a caught ball
            step_record = attrs.evolve(step_record, verdict=self._hardware.operator.confirm_win())
        if is_ball_lost and not step_record.verdict:
            raise EpisodeCutError(BALL_LOST_MESSAGE)
        self._step_records.append(step_record)
        return self._interpreter.score_step(reading, won=bool(step_record.verdict))

    def finish_episode(self) -> Recording:
        won = bool(self._step_records[-1].verdict)
        # `step` misses this case if an outer `TimeLimit` ends the episode.
        is_ball_lost = not won and self._interpreter.scene.ball_unseen_for.item() > MAX_FINAL_OCCLUSION
        notes = self._scheduler.create_period_note() | self._supervisor.create_wear_note()
        return Recording(tuple(self._step_records), won, self._hardware.origin, notes, cut=is_ball_lost)

    def derive_episode(self, recording: Recording) -> Episode:
        return derive_episode(recording, self._rules).episode

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Do nothing: the conditions of physical hardware cannot be set."""
