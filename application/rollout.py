"""Plays one episode."""

from contextlib import suppress

import attrs
import numpy as np

from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.errors import EpisodeCutError, OverheatedError
from domain.gym_trajectory import NO_VERDICT
from domain.ports import Environment, Policy, RawEpisode

MAX_RESTARTS = 3  # of an episode in which a joint overheats before the first step


@attrs.frozen(eq=False)
class Rollout:
    episode: Episode
    recording: RawEpisode
    cut_by: EpisodeCutError | None = None

    @property
    def judged(self) -> bool:
        """Whether the task reports success."""
        return NO_VERDICT not in self.recording.notes


def play_episode(environment: Environment, policy: Policy, seed: int) -> Rollout:
    """Play one episode. If a safety rule aborts it, return its steps so far, with the error in `cut_by`."""
    for _ in range(MAX_RESTARTS):
        with suppress(OverheatedError):  # the next reset waits for the joint to cool
            return _run_steps(environment, policy, seed)
    return _run_steps(environment, policy, seed)


def _run_steps(environment: Environment, policy: Policy, seed: int) -> Rollout:
    first_observation = observation = environment.reset(seed)
    steps: list[Step] = []
    cut_by = None
    try:
        while not (steps and (steps[-1].terminated or steps[-1].truncated)):
            steps.append(environment.step(policy(observation)))
            observation = steps[-1].observation
    except EpisodeCutError as error:
        if not steps:
            raise
        cut_by = error
    recording = environment.finish_episode()
    if cut_by:
        recording = attrs.evolve(recording, cut=True)
    return Rollout(Episode.from_steps(first_observation, steps, recording.success), recording, cut_by)


def add_action_noise(policy: Policy, deviation: float, rng: np.random.Generator, correlation: float = 0.0) -> Policy:
    """Return `policy` with Gaussian action noise of standard `deviation`, for use in a single episode.

    A nonzero `correlation` between consecutive steps gives Ornstein-Uhlenbeck noise.
    """
    noise: Floats32 | None = None

    def select_action(observation: Floats32) -> Floats32:
        nonlocal noise
        action = policy(observation)
        sample = np.float32(deviation) * rng.standard_normal(len(action), np.float32)
        noise = sample if noise is None else correlation * noise + (1 - correlation**2) ** 0.5 * sample
        return (action + noise).clip(-1, 1)

    return select_action


def create_random_actor(action_size: int, rng: np.random.Generator) -> Policy:
    return lambda _observation: rng.uniform(-1, 1, action_size).astype(np.float32)
