"""Trains the shipped policy, which starts every rehearsal. Rerun it when the default game, model or learner changes.

python -m scripts.pretrain_policy [--steps N] [--seed S] [--out FILE]

The networks receive the rig's features after each observation. Training starts from two swings, planned on the
standard mount for a short and a long string, and widens the distribution of rigs around them in stages.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from adapters.storage.networks_file import save_networks
from application.calibration.practice import practice_world
from application.calibration.random_rigs import sample_random_rig
from application.evaluation import FIRST_ATTEMPT_STEPS
from application.settings.layers import resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import structure_settings, unstructure_settings
from application.training.actor_critic import ActorCriticAgent
from application.training.practice import Practice, play_batch
from application.training.progress import TrainingProgress
from application.training.torch_options import configure_torch
from domain.arrays import Floats32, Indices
from domain.dynamics.settings import SimSettings
from domain.episode import BatchStep, EpisodeBatch
from domain.game.batch import GameBatch
from domain.game.initial_actions import plan_initial_actions
from domain.game.rig import Model, Rig
from domain.game.rig_features import compute_rig_features
from domain.game.rules import Rules
from domain.learning.learner import Learner
from domain.learning.policy import NetworkPolicy
from entrypoints.wiring.pretrained_weights import PRETRAINED_WEIGHTS_PATH

RIG_COUNT, BATCH_WORLD_COUNT = 768, 256
# Of each stage: the fraction of the full ranges, and the share of the steps.
STAGES = ((0.15, 0.08), (0.3, 0.12), (0.45, 0.15), (0.6, 0.15), (0.8, 0.2), (1.0, 0.15), (1.0, 0.15))
CUP_RANGES = {"cup_height": (0.09, 0.12), "cup_rim_radius": (0.044, 0.058), "ball_radius": (0.025, 0.031)}  # m
MOUNT_KEYS = ("cup_base", "cup_axis", "knot_angle_deg")
MODEL_KEYS = (
    "joint_play_deg",
    "motor_torque",
    "motor_speed",
    "sway_frequency",
    "camera_rate",
    "range_bias",
    "blur_loss",
)
SHORT_STRING, STRING_BOUNDARY, LONG_STRING = 0.16, 0.195, 0.215  # m; no swing suits both sides of the boundary
WARM_UP_BATCH_COUNT = 8
MAX_SERVO_LAG = 0.03  # s


class ConditionedGames:
    """A `BatchEnvironment` that plays each batch on other rigs of a pool, and appends their features."""

    def __init__(self, games: list[Rules], worlds: list[SimSettings], game_count: int) -> None:
        self._games, self._features = (
            GameBatch(games, worlds, len(games)),
            np.array(list(map(compute_rig_features, games))),
        )
        self.game_count, self.action_size = game_count, self._games.action_size
        self.observation_size = self._games.observation_size + self._features.shape[1]

    def reset_games(self, indices: Indices, seeds: NDArray[np.uint64]) -> Floats32:
        self._rigs = np.random.default_rng(seeds[0]).permutation(len(self._features))
        return np.hstack([self._games.reset_games(self._rigs[indices], seeds), self._features[self._rigs[indices]]])

    def step_games(self, indices: Indices, actions: Floats32) -> BatchStep:
        step = self._games.step_games(self._rigs[indices], actions)
        return step._replace(observations=np.hstack([step.observations, self._features[self._rigs[indices]]]))


def create_games(settings: Settings, rigs: list[Table], width: float, rng: np.random.Generator) -> ConditionedGames:
    """Combine the mount of each of `rigs` with the other values of random ones, `width` of the way from `settings`."""
    games, worlds, defaults = [], [], unstructure_settings(settings)
    for layer in rigs:
        values = {key: rigs[rng.integers(len(rigs))]["sim"][key] for key in layer["sim"]}
        values |= {key: layer["sim"][key] for key in MOUNT_KEYS} | {
            key: rng.uniform(*CUP_RANGES[key]) for key in CUP_RANGES
        }
        values |= {"cup_base_radius": 0.8 * values["cup_rim_radius"], "servo_lag": MAX_SERVO_LAG * rng.random() ** 2}
        centre = defaults["sim"] | {
            "string_length": SHORT_STRING if values["string_length"] < STRING_BOUNDARY else LONG_STRING
        }
        sim = structure_settings(settings.sim, blend_values(centre, values, width))
        game = structure_settings(settings.game, blend_values(defaults["game"], layer["game"], width))
        rig = Rig(**{key: getattr(sim, key) for key in attrs.fields_dict(Rig)})
        model = Model(
            **{key: getattr(sim, key) for key in (*MODEL_KEYS, "servo_lag")},
            command_delay=(sum(sim.command_delay) + sim.command_cycle) / 2,
            tracker_latency=sum(sim.tracker_latency) / 2,
        )
        games.append(attrs.evolve(settings.rules, game=game, rig=rig, model=model))
        worlds.append(practice_world(rig, model, rng))
    return ConditionedGames(games, worlds, BATCH_WORLD_COUNT)


def blend_values(default: Any, value: Any, width: float) -> Any:
    if isinstance(value, dict):
        return {key: blend_values(default[key], value[key], width) for key in value}
    return (np.asarray(default) + width * np.subtract(value, default)).tolist()


def score_policy(games: ConditionedGames, policy: NetworkPolicy, max_steps: int) -> str:
    seeds, limits = np.arange(RIG_COUNT, dtype=np.uint64), np.full(RIG_COUNT, max_steps)
    episodes = play_batch(
        games, seeds, lambda observations, _indices, _step: policy.select_actions(observations), limits
    )
    first_attempts = episodes.success & (episodes.lengths <= FIRST_ATTEMPT_STEPS)
    return f"{episodes.success.mean():.1%} catches, {first_attempts.mean():.1%} at the first attempt"


def plan_swing(settings: Settings, string_length: float, rng: np.random.Generator) -> Floats32:
    rig = attrs.evolve(settings.rig, string_length=string_length)
    worlds = [practice_world(rig, settings.model, rng) for _ in range(128)]
    plan = plan_initial_actions(settings.rules, worlds, [6] * 24, rng)[0]
    print(f"The swing for a string of {string_length} m catches {plan.catch_rate:.0%}.", flush=True)
    return plan.actions


def play_swings(
    games: ConditionedGames, settings: Settings, swings: list[Floats32], rng: np.random.Generator
) -> EpisodeBatch:
    """Play the short or the long string's swing with noise, and random actions after it."""

    def select_actions(observations: Floats32, _indices: Indices, step: int) -> Floats32:
        actions = rng.uniform(-1, 1, (len(observations), games.action_size))
        if step < len(swings[0]):
            tether_lengths = observations[:, [settings.rules.observation_size]]
            means = np.where(
                tether_lengths < STRING_BOUNDARY + settings.rig.ball_radius, swings[0][step], swings[1][step]
            )
            actions = rng.normal(means, settings.training.exploration_noise).clip(-1, 1)
        return actions.astype(np.float32)

    seeds = rng.integers(2**64, size=BATCH_WORLD_COUNT, dtype=np.uint64)
    return play_batch(games, seeds, select_actions, np.full(BATCH_WORLD_COUNT, settings.training.opening_steps))


def pretrain_policy(step_count: int, seed: int, out: Path) -> None:
    training = {"steps": step_count, "settle_steps": step_count}
    settings = resolve({"preset": "rehearse", "seed": seed, "training": training, "replay": {"capacity": 150_000}})
    rng = np.random.default_rng(seed)
    rigs = [sample_random_rig(rng) for _ in range(RIG_COUNT)]
    swings = [plan_swing(settings, length, rng) for length in (SHORT_STRING, LONG_STRING)]

    # The normalizer must cover the full ranges, which the first stages lack.
    games = create_games(settings, rigs, 1.0, rng)
    learner = Learner(settings.learner, settings.replay, games.observation_size, games.action_size, seed)
    for _ in range(2 * WARM_UP_BATCH_COUNT):
        learner.normalizer = learner.normalizer.merge_observations(
            play_swings(games, settings, swings, rng).observations
        )
    agent, progress = ActorCriticAgent(learner, settings.training, None), TrainingProgress()
    agent.start_phase, games = None, create_games(settings, rigs, STAGES[0][0], rng)
    for _ in range(WARM_UP_BATCH_COUNT):
        learner.add_batch(episodes := play_swings(games, settings, swings, rng))
        progress.step_count += len(episodes.rewards)
    while agent.is_update_due(progress):
        agent.update(progress)

    end_step = 0.0
    for width, share in STAGES:
        games, end_step = create_games(settings, rigs, width, rng), end_step + share * step_count
        # The rigs are new to the policy at this point.
        score = score_policy(games, learner.get_policy(), settings.game.max_steps)
        print(f"{time.process_time():.0f} CPU s, {progress.step_count} steps, width {width}: {score}", flush=True)
        practice = Practice(games, seed, agent, progress, [])
        while progress.step_count < end_step:
            practice.run_batch(BATCH_WORLD_COUNT)
            while agent.is_update_due(progress):
                agent.update(progress)
        practice.close()
        save_networks(out, learner.get_policy(), learner.critics.flat_weights.cpu().numpy())
    games = create_games(settings, [sample_random_rig(rng) for _ in range(RIG_COUNT)], 1.0, rng)
    print(f"On {RIG_COUNT} new rigs: {score_policy(games, learner.get_policy(), settings.game.max_steps)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4_500_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=PRETRAINED_WEIGHTS_PATH)
    arguments = parser.parse_args()
    with configure_torch(reduced_precision=True):
        pretrain_policy(arguments.steps, arguments.seed, arguments.out)


if __name__ == "__main__":
    main()
