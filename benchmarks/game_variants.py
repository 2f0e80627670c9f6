"""Compares the game variants that the thesis proposes with the default, with equal training steps and seeds.

python -m benchmarks.game_variants [--seeds 0 1 2]
"""

import argparse
import statistics
from unittest.mock import Mock

import attrs
import numpy as np

from adapters.sim.heat import Heat
from application.evaluation import Evaluation, evaluate_policy
from application.game.simulated import SimulatedGame
from application.settings.layers import resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.stop import Stop
from application.training.agent import AgentInputs
from application.training.initialization import create_actor_critic
from application.training.ports import TrainingLog
from application.training.state import TrainingState
from application.training.trainer import Trainer
from benchmarks.catch_rate import format_rate
from domain.arrays import Floats, Floats32
from domain.episode import Step
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.ports import World
from entrypoints import wiring
from entrypoints.jobs.session import Session

# No variant uses demonstrations, which lack currents. Tests and restarts are disabled to reduce variance.
SHORT_TRAINING: Table = {
    "rig_name": "standard",
    "training": {"practice_worlds": 0, "steps": 20_000, "settle_steps": 30_000, "restarts": 0, "test_every": 1_000_000},
}
EPISODES = 200


class GameWithCurrents(SimulatedGame):
    """Appends each motor's RMS current in the last step to the observation, without a robot's sensor noise."""

    def __init__(self, world: World, rules: Rules, stop: Stop) -> None:
        super().__init__(world, rules, stop)
        self._in_play = ActionScaling(rules.game).in_play
        self.observation_size += len(self._in_play)

    def reset(self, seed: int) -> Floats32:
        return np.append(super().reset(seed), np.zeros(len(self._in_play), np.float32))

    def step(self, action: Floats32) -> Step:
        idle_heat, start_time = Heat(Settings().sim.room_temperature), self._world.hardware.clock.now()
        idle_heat.temperatures = self._read_temperatures()
        step = super().step(action)
        idle_heat.advance_temperatures(self._world.hardware.clock.now() - start_time, 0.0)
        currents = np.sqrt(np.abs(self._read_temperatures() - idle_heat.temperatures))[
            self._in_play
        ]  # heating is proportional to I²
        return attrs.evolve(step, observation=np.append(step.observation, currents.astype(np.float32)))

    def _read_temperatures(self) -> Floats:
        return np.array(list(self._world.hardware.body.status().temperatures.values()))


_GAME = resolve(SHORT_TRAINING).game
VARIANTS: dict[str, tuple[type[SimulatedGame], Table]] = {
    "default": (SimulatedGame, {}),
    "joint velocities": (SimulatedGame, {"game": {"observation": [*_GAME.observation, "joint_change"]}}),
    "motor currents": (GameWithCurrents, {}),
    # A move that fills its step has no pause, so an action is the joint's mean speed until the next one.
    "velocity actions": (SimulatedGame, {"game": {"move_time": _GAME.period}}),
}


def measure_variant(game_class: type[SimulatedGame], settings: Settings) -> Evaluation:
    session = Session()
    with wiring.open_simulated_world(settings, settings.seed) as world:
        game = game_class(world, settings.rules, session.stop)
        agent = create_actor_critic(AgentInputs(settings, observation_size=game.observation_size))
        ports = (Mock(TrainingLog), session.progress, session.stop)
        Trainer(settings.training, settings.seed, game, TrainingState(agent), *ports).run()
        return evaluate_policy(game, agent.learner.get_policy(), EPISODES, 0, session.progress)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    seeds = parser.parse_args().seeds
    print("| Game | Catches by seed (95 % interval) | Mean |")
    print("|---|---|---|")
    with wiring.configure_logging(quiet=True):
        for name, (game_class, layer) in VARIANTS.items():
            scores = [measure_variant(game_class, resolve(SHORT_TRAINING, layer, {"seed": seed})) for seed in seeds]
            mean = statistics.fmean(score.success_rate for score in scores)
            print(f"| {name} | {', '.join(map(format_rate, scores))} | {100 * mean:.1f} % |", flush=True)


if __name__ == "__main__":
    main()
