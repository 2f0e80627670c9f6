"""Converts a `TrainingState` to and from the contents of checkpoint.pt. The string keys are the file format."""

from collections.abc import Mapping
from typing import Any

import attrs

from application.training.agent import AgentFactory, AgentInputs, State
from application.training.practice import BatchRecord
from application.training.progress import TrainingProgress
from application.training.scoring import TestScore
from application.training.state import TrainingState
from domain.arrays import Floats32
from domain.errors import InputError
from domain.learning.learner import Learner
from domain.learning.normalizer import Normalizer
from domain.reports import UpdateReport


@attrs.frozen
class RecordFormat[Record]:
    """The stored key of each attribute of a class."""

    record_class: type[Record]
    keys: Mapping[str, str]  # attribute name: stored key
    nested_formats: Mapping[str, RecordFormat[Any]] = attrs.field(factory=dict)  # by attribute name

    def serialize_record(self, record: Record) -> State:
        return {
            key: nested.serialize_record(value)
            if (value := getattr(record, name)) is not None and (nested := self.nested_formats.get(name))
            else value
            for name, key in self.keys.items()
        }

    def deserialize_record(self, stored: State) -> Record:
        """Construct the record. An attribute that an earlier version did not store takes its default."""
        values = {name: stored[key] for name, key in self.keys.items() if key in stored}
        for name, nested in self.nested_formats.items():
            values[name] = values[name] and nested.deserialize_record(values[name])
        return self.record_class(**values)


_TEST_FORMAT = RecordFormat(
    TestScore,
    {
        "episode_count": "episodes",
        "success_count": "successes",
        "total_reward": "total_reward",
        "first_attempt_count": "first_attempts",
    },
)
_UPDATE_REPORT_FORMAT = RecordFormat(
    UpdateReport,
    {
        "updates": "updates",
        "critic_loss": "critic_loss",
        "actor_updates": "actor_updates",
        "actor_loss": "actor_loss",
        "demonstrations": "demonstrations",
    },
)
_BATCH_FORMAT = RecordFormat(
    BatchRecord, {"first_episode": "first_episode", "lengths": "lengths", "actions": "actions"}
)
_PROGRESS_FORMAT = RecordFormat(
    TrainingProgress,
    {
        "episode_count": "episodes",
        "practice_episode_count": "practice_episodes",
        "training_episode_count": "training_episodes",
        "step_count": "steps",
        "restart_step": "restarted_at",
        "restart_count": "restart_count",
        "elapsed_seconds": "seconds",
        "active_test": "test",
        "last_test": "last_test",
        "best_score": "best_score",
        "best_first_attempt_rate": "best_first_attempt_rate",
        "tests_since_best": "tests_since_best",
        "defines_success": "judged",
        "recent_results": "recent",
        "unreported_updates": "unreported",
        "conditions": "conditions",
    },
    {"active_test": _TEST_FORMAT, "last_test": _TEST_FORMAT, "unreported_updates": _UPDATE_REPORT_FORMAT},
)


def serialize_training_state(state: TrainingState) -> State:
    agent_state = dict(state.agent.get_state())
    # The format stores these two entries of the built-in agents outside "learner".
    start_phase, restart_policies = agent_state.pop("start_phase", None), agent_state.pop("restart_policies", None)
    return {
        "learner": agent_state,
        "tally": {**_PROGRESS_FORMAT.serialize_record(state.progress), "start": start_phase},
        "defender": state.incumbent_policy,
        "best_policy": state.best_policy,
        "batches": [_BATCH_FORMAT.serialize_record(record) for record in state.batch_records],
        **({} if restart_policies is None else {"spares": restart_policies}),
    }


def deserialize_training_state(checkpoint: State, agent_factory: AgentFactory, inputs: AgentInputs) -> TrainingState:
    relocated = {"start_phase": checkpoint["tally"]["start"], "restart_policies": checkpoint.get("spares")}
    agent_state = checkpoint["learner"] | {key: value for key, value in relocated.items() if value is not None}
    try:
        agent = agent_factory(attrs.evolve(inputs, saved_state=agent_state))
        agent.load_state(agent_state)
    except KeyError as error:
        raise InputError(
            f"The checkpoint's agent state has no key {error}, so a different agent wrote it. "
            "Resume the run in Python, with the agent_factory that trained it."
        ) from error
    progress = _PROGRESS_FORMAT.deserialize_record(checkpoint["tally"])
    batch_records = [_BATCH_FORMAT.deserialize_record(stored) for stored in checkpoint.get("batches", [])]
    return TrainingState(agent, progress, checkpoint["defender"], checkpoint.get("best_policy"), batch_records)


def extract_critics(checkpoint: State | None) -> tuple[Floats32, Normalizer] | None:
    """Return the critics' flat weights and the observation normalizer, or None if `checkpoint` has no critics."""
    training = checkpoint and checkpoint.get("training", checkpoint)  # a rehearsal nests the training state
    return Learner.extract_critics(training["learner"]) if training and "networks" in training["learner"] else None
