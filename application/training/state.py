"""The complete state of a training run."""

import copy

import attrs

from application.training.agent import Agent, State
from application.training.practice import BatchRecord
from application.training.progress import TrainingProgress
from application.training.scoring import TestScore


@attrs.define
class TrainingState:
    agent: Agent
    progress: TrainingProgress = attrs.field(factory=TrainingProgress)
    incumbent_policy: State | None = None  # if set, the active test evaluates it instead of the agent's policy
    best_policy: State | None = None  # the policy that scored `progress.best_score`
    batch_records: list[BatchRecord] = attrs.field(factory=list)  # of the practice batches that the agent retains

    @classmethod
    def from_new_agent(cls, agent: Agent) -> TrainingState:
        state = cls(agent)
        if agent.has_inherited_policy:
            state.set_incumbent(agent.get_policy_state())
        return state

    def set_incumbent(self, policy: State) -> None:
        """Discard earlier scores and test `policy` first, so that only a policy that scores as well replaces it."""
        self.incumbent_policy, self.best_policy = copy.deepcopy(policy), None
        progress = self.progress
        progress.active_test, progress.last_test = TestScore(), None
        progress.best_score, progress.tests_since_best = None, 0
