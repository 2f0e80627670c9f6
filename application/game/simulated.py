"""Creates the game's environment, on physical hardware or in a simulated world."""

from collections.abc import Mapping

import attrs

from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.primitives.throwing import ThrowEnvironment
from application.stop import Stop
from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import Hardware, World


class SimulatedGame:
    """Wraps the step or throw environment: it seeds `world` for each episode, and takes success from ground truth."""

    def __init__(self, world: World, rules: Rules, stop: Stop) -> None:
        self._world, self._game = world, _create_hardware_game(world.hardware, rules, stop)
        self._supervisor = RobotSupervisor(world.hardware, rules, stop)
        self.observation_size, self.action_size = self._game.observation_size, self._game.action_size

    def reset(self, seed: int) -> Floats32:
        self._supervisor.wait_until_cool()  # before seeding, so that the cooling time does not affect the episode
        self._world.reset(seed)
        return self._game.reset(seed)

    def step(self, action: Floats32) -> Step:
        return self._game.step(action)

    def finish_episode(self) -> Recording:
        recording = self._game.finish_episode()
        notes = {**recording.notes, **self._world.get_conditions()}
        return attrs.evolve(recording, success=self._world.truth.is_caught(), notes=notes)

    def derive_episode(self, recording: Recording) -> Episode:
        return self._game.derive_episode(recording)

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        self._world.restore_conditions(notes)


GameEnvironment = Game | ThrowEnvironment | SimulatedGame


def create_game(hardware: Hardware, world: World | None, rules: Rules, stop: Stop) -> GameEnvironment:
    return SimulatedGame(world, rules, stop) if world else _create_hardware_game(hardware, rules, stop)


def _create_hardware_game(hardware: Hardware, rules: Rules, stop: Stop) -> Game | ThrowEnvironment:
    return (ThrowEnvironment if rules.throw else Game)(hardware, rules, stop)
