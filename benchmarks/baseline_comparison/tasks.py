"""Gymnasium's benchmark tasks and their demonstrations."""

import attrs

from application.demonstrations import derive_demonstrations
from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.episode import Episode
from entrypoints import wiring
from entrypoints.jobs.recording import load_demonstrations
from entrypoints.jobs.session import Session


@attrs.frozen
class BenchmarkTask:
    env_id: str
    target_score: float  # a mean return
    min_evaluation_interval: int  # steps

    def build_settings(self, seed: int, demos: str) -> Settings:
        """Return the defaults with tests disabled, since `TimedEvaluator` replaces them."""
        training = {**({"demos": demos} if demos else {"teacher_demos": 0}), "steps": 10**9, "test_every": 10**7}
        return resolve({"env": self.env_id, "seed": seed, "training": training})


TASKS = {
    "pendulum": BenchmarkTask("Pendulum-v1", -160, 200),
    "lander": BenchmarkTask("LunarLanderContinuous-v3", 200, 4000),
}


def load_episodes(settings: Settings) -> list[Episode]:
    recordings = load_demonstrations(settings, Session())
    if not settings.env:
        return derive_demonstrations(recordings, settings.rules)
    return list(map(wiring.get_task_space(settings.env).derive_episode, recordings))
