"""The actor-critic as an `Agent`: its exploration, its update schedule, and its restarts."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np
import structlog

from application.rollout import add_action_noise, create_random_actor
from application.settings.training import TrainingSettings
from application.training.agent import Agent, Exploration, State
from application.training.checkpoint import RecordFormat
from application.training.practice import BatchExploration
from application.training.progress import TrainingProgress
from domain.arrays import Floats32, Indices
from domain.episode import Episode, EpisodeBatch
from domain.game.settings import ATTEMPT_STEPS, SWING_STEPS
from domain.learning.learner import Learner
from domain.learning.policy import NetworkPolicy
from domain.ports import Policy
from domain.reports import UpdateReport

ActionPlanner = Callable[[int], list[Floats32]]  # restart index to initial action sequences, each (steps, actions)

_log = structlog.get_logger()

_FINAL_NOISE_SCALE = 0.5
_FINAL_LEARNING_RATE_SCALE = 0.2
_RECOVERY_NOISE_FACTOR = 3  # between swings, where precision matters less than finding a way to recover
_NO_LIMIT = np.iinfo(np.int64).max
_TRIALS_PER_SEQUENCE = 12
_MAX_CREDITED_STEPS = 10  # maximum episode length for a catch to be credited to the initial action sequence


@attrs.define
class StartPhase:
    """The period after the networks are initialized, at whose end a restart is considered."""

    restart_index: int = 0
    is_pretrained: bool = False  # if True, the policy acts instead of the warm-up policy
    step_count: int = 0
    catch_count: int = 0
    trial_results: list[bool] = attrs.field(factory=list)  # of the initial action sequences, in round-robin order

    def select_action_sequence(self, sequence_count: int) -> int:
        """Return the index of a sequence: round-robin during the trials, and then the one with most catches."""
        if len(self.trial_results) < _TRIALS_PER_SEQUENCE * sequence_count:
            return len(self.trial_results) % sequence_count
        return max(range(sequence_count), key=lambda index: sum(self.trial_results[index::sequence_count]))

    def add_episode(self, episode: Episode, sequence_count: int) -> None:
        self.step_count += len(episode)
        self.catch_count += episode.success
        if len(self.trial_results) < _TRIALS_PER_SEQUENCE * sequence_count:
            self.trial_results.append(episode.success and len(episode) <= _MAX_CREDITED_STEPS)


_START_PHASE_FORMAT = RecordFormat(
    StartPhase,
    {
        "restart_index": "restarts",
        "is_pretrained": "inherited",
        "step_count": "steps",
        "catch_count": "catches",
        "trial_results": "tried",
    },
)


class ActorCriticAgent(Agent):
    # Stream 0 is the training stream. The seeds still differ, because `create_exploration` consumes its first value.
    test_seed_stream = 0

    def __init__(self, learner: Learner, settings: TrainingSettings, planner: ActionPlanner | None) -> None:
        self.learner, self._settings, self._planner = learner, settings, planner
        self.start_phase: StartPhase | None = StartPhase()  # None after its end, or with an inherited policy
        # The policy at the latest `observe_batch`, which plays the next batch while the updates run.
        self._behaviour_policy: NetworkPolicy | None = None

    def create_exploration(self, rng: np.random.Generator, progress: TrainingProgress) -> Exploration:
        settings, phase = self._settings, self.start_phase
        max_steps = settings.opening_steps if rng.random() < settings.opening_share else None
        if phase and not phase.is_pretrained and phase.step_count < settings.random_steps:
            return Exploration(self._create_warm_up_policy(phase, rng), max_steps)
        noise_scale = settings.compute_decay_factor(_FINAL_NOISE_SCALE, progress.steps_since_restart)
        deviation = settings.exploration_noise * noise_scale
        policy = add_action_noise(self.learner.get_policy(), deviation, rng, settings.noise_correlation)
        return Exploration(policy, max_steps)

    def _create_warm_up_policy(self, phase: StartPhase, rng: np.random.Generator) -> Policy:
        """Return a policy that plays a planned action sequence with noise, and uniformly random actions after it."""
        random_policy = create_random_actor(self.learner.actor.sizes[-1], rng)
        if not self._planner:
            return random_policy
        sequences = self._planner(phase.restart_index)
        actions = iter(sequences[phase.select_action_sequence(self._settings.planned_openings)])
        return add_action_noise(
            lambda observation: next(actions, random_policy(observation)), self._settings.exploration_noise, rng
        )

    def observe_episode(self, episode: Episode, progress: TrainingProgress) -> None:
        self.learner.add_episode(episode)
        if self.start_phase:
            self.start_phase.add_episode(episode, self._settings.planned_openings)

    def create_batch_exploration(
        self, rng: np.random.Generator, episode_count: int, progress: TrainingProgress
    ) -> BatchExploration:
        settings, policy, plan = self._settings, self._behaviour_policy or self.learner.get_policy(), None
        max_steps = np.where(rng.random(episode_count) < settings.opening_share, settings.opening_steps, _NO_LIMIT)
        deviation = settings.exploration_noise * settings.compute_decay_factor(_FINAL_NOISE_SCALE, progress.step_count)
        if phase := self.start_phase:
            if sequences := self._planner(phase.restart_index) if self._planner else []:
                plan = sequences[0]
            elif not phase.is_pretrained:
                plan = np.zeros(0, np.float32)  # random actions from the first step

        def select_actions(observations: Floats32, _indices: Indices, step: int) -> Floats32:
            shape = (len(observations), policy.actor.sizes[-1])
            if plan is not None and step >= len(plan):
                return rng.uniform(-1, 1, shape).astype(np.float32)
            means = policy.select_actions(observations) if plan is None else plan[step]
            scale = deviation * (1 if step % ATTEMPT_STEPS < SWING_STEPS else _RECOVERY_NOISE_FACTOR)
            return np.asarray((means + np.float32(scale) * rng.standard_normal(shape, np.float32)).clip(-1, 1))

        return BatchExploration(select_actions, max_steps)

    def observe_batch(self, episodes: EpisodeBatch) -> None:
        self.learner.add_batch(episodes)
        self._behaviour_policy = self.learner.get_policy()
        if phase := self.start_phase:
            # The warm-up lasts until the behaviour policy has received updates.
            is_over = phase.step_count >= self._settings.random_steps
            phase.step_count += len(episodes.rewards)
            self.start_phase = None if is_over else phase

    def count_retained_steps(self) -> int:
        return self.learner.replay.count_batch_steps()

    def restore_batches(self, batches: Sequence[EpisodeBatch]) -> None:
        self.learner.replay.restore_batches(batches)

    def discard_batches(self) -> None:
        self.learner.replay.delete_agent_transitions()
        self._behaviour_policy = None

    def restart_if_stalled(self, progress: TrainingProgress) -> bool:
        """Restart after too few catches: the policy commits to a first swing early, and improves a poor one slowly."""
        settings, phase = self._settings, self.start_phase
        if not phase or phase.step_count < max(settings.start_steps, settings.random_steps):
            return False
        if phase.catch_count >= settings.start_catches or phase.restart_index >= settings.restarts:
            self.start_phase = None
            return False
        _log.info("starting afresh", steps=progress.step_count, catches=phase.catch_count)
        self.learner.reinitialize()
        self.start_phase = StartPhase(phase.restart_index + 1)
        return True

    def is_update_due(self, progress: TrainingProgress) -> bool:
        settings, phase, replay = self._settings, self.start_phase, self.learner.replay
        pretraining_count = settings.pretraining_updates * (1 + progress.restart_count) * replay.has_demonstrations
        # Updates are deferred during the warm-up, because overfitting a small replay buffer impairs later learning.
        deferred_steps = phase.step_count if phase and phase.step_count < settings.random_steps else 0
        due_count = pretraining_count + int(settings.updates_per_step * (progress.step_count - deferred_steps))
        return self.learner.updates < due_count and len(replay) > 0

    def update(self, progress: TrainingProgress) -> UpdateReport:
        scale = self._settings.compute_decay_factor(_FINAL_LEARNING_RATE_SCALE, progress.steps_since_restart)
        return self.learner.update(scale)

    def get_update_count(self) -> int:
        return self.learner.updates

    def get_policy_state(self) -> State:
        return self.learner.get_policy().get_state()

    def load_policy(self, policy_state: State) -> NetworkPolicy:
        return NetworkPolicy.from_state(policy_state)

    def get_state(self) -> State:
        start_phase = self.start_phase and _START_PHASE_FORMAT.serialize_record(self.start_phase)
        behaviour_policy = self._behaviour_policy and self._behaviour_policy.get_state()
        return {**self.learner.get_state(), "start_phase": start_phase, "behaviour_policy": behaviour_policy}

    def load_state(self, state: State) -> None:
        self.learner.load_state(state)
        stored_phase, stored_policy = state.get("start_phase"), state.get("behaviour_policy")
        self._behaviour_policy = NetworkPolicy.from_state(stored_policy) if stored_policy else None
        self.start_phase = _START_PHASE_FORMAT.deserialize_record(stored_phase) if stored_phase else None
