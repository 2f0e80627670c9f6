"""Explains a policy from stored episodes alone, so that real and simulated runs are treated alike."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from application.reporting.actor_critic_snapshot import ActorCriticSnapshot
from application.reporting.episode_sampling import EpisodeSample, StoredEpisode
from application.reporting.history import Archive, RunHistory
from domain.arrays import Floats, Floats32, Indices
from domain.explanation.attribution import compute_attribution
from domain.explanation.flight import PHASES, ReconstructedFlight
from domain.explanation.inputs import list_input_names
from domain.explanation.misses import CAUSES, classify_miss
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import RawEpisode

_MAX_DEMONSTRATIONS = 20
_MIN_PHASE_STEPS, _MAX_PHASE_STEPS = 5, 80
_TASK_PHASES = ("Early", "Middle", "Late")  # thirds of an episode


@attrs.frozen(eq=False)
class Attribution:
    inputs: Sequence[str]
    actions: Sequence[str]
    effects: Mapping[str, Floats]  # by phase: (inputs, actions), as a fraction of the action range
    step_counts: Mapping[str, int]  # by phase: the number of observations sampled


@attrs.frozen(eq=False)
class ValueTrace:
    episode: StoredEpisode
    predicted_values: Floats32  # (T,) by the critic
    returns: Floats | None  # (T,) discounted return from each step on; None if the episode was truncated


@attrs.frozen(eq=False)
class Explanation:
    attribution: Attribution | None
    value_traces: Sequence[ValueTrace]
    catches: Sequence[ReconstructedFlight]
    demonstrations: Sequence[ReconstructedFlight]
    demonstration_origins: Sequence[str]
    miss_counts: Mapping[str, int]  # by cause


def explain_run(
    run: RunHistory, archive: Archive, sample: EpisodeSample, actor_critic: ActorCriticSnapshot
) -> Explanation:
    rules, discount = run.settings.rules, run.settings.learner.discount
    demonstrations = _select_recordings(archive.read_demonstrations(_MAX_DEMONSTRATIONS))
    catches = _select_recordings(episode.raw for episode in sample.successes)
    misses = _select_recordings(episode.raw for episode in sample.failures)
    miss_counts = Counter(classify_miss(recording, rules) for recording in misses)
    value_traces = (_compute_value_trace(episode, actor_critic, discount) for episode in sample.examples)
    return Explanation(
        attribution=_compute_phase_attribution(run, sample.successes or sample.failures, actor_critic),
        value_traces=[trace for trace in value_traces if trace],
        catches=[ReconstructedFlight.from_recording(recording, rules) for recording in catches],
        demonstrations=[ReconstructedFlight.from_recording(recording, rules) for recording in demonstrations],
        demonstration_origins=sorted({recording.origin for recording in demonstrations}),
        miss_counts={cause: miss_counts[cause] for cause in CAUSES} if misses else {},
    )


def _compute_phase_attribution(
    run: RunHistory, stored_episodes: Sequence[StoredEpisode], actor_critic: ActorCriticSnapshot
) -> Attribution | None:
    """Return None if there is no actor, or no phase has `_MIN_PHASE_STEPS` observations."""
    if not actor_critic.actor:
        return None
    episodes = [actor_critic.derive_episode(stored.raw) for stored in stored_episodes]
    observations = np.concatenate([episode.observations[:-1] for episode in episodes])
    phase_indices = np.concatenate(
        [
            _classify_phases(stored.raw, len(episode), run.settings.rules)
            for stored, episode in zip(stored_episodes, episodes, strict=True)
        ]
    )
    rng, effects, step_counts = np.random.default_rng(0), {}, {}
    for index, phase in enumerate(PHASES if run.plays_game else _TASK_PHASES):
        batch = rng.permutation(observations[phase_indices == index])[:_MAX_PHASE_STEPS]
        if len(batch) >= _MIN_PHASE_STEPS:
            effects[phase], step_counts[phase] = compute_attribution(actor_critic.actor, batch, rng), len(batch)
    if not effects:
        return None
    if run.plays_game:
        input_names = [*list_input_names(run.settings.game), *run.settings.plugin.enabled_features]
        return Attribution(input_names, run.settings.game.joints, effects, step_counts)
    input_names = [f"observation {index}" for index in range(observations.shape[1])]
    action_names = [f"action {index}" for index in range(episodes[0].actions.shape[1])]
    return Attribution(input_names, action_names, effects, step_counts)


def _classify_phases(raw: RawEpisode, step_count: int, rules: Rules) -> Indices:
    """Return the phase index of each step, shape (step_count,)."""
    if not isinstance(raw, Recording):
        return len(_TASK_PHASES) * np.arange(step_count) // step_count
    decision_times = np.array([step_record.time for step_record in raw.step_records[:step_count]])
    return ReconstructedFlight.from_recording(raw, rules).classify_phases(decision_times, rules.rig.tether_length)


def _compute_value_trace(
    stored: StoredEpisode, actor_critic: ActorCriticSnapshot, discount: float
) -> ValueTrace | None:
    if not actor_critic.critic:
        return None
    episode = actor_critic.derive_episode(stored.raw)
    discounted_return, returns = 0.0, []
    for reward in episode.rewards[::-1].tolist():
        returns.append(discounted_return := reward + discount * discounted_return)
    predicted_values = actor_critic.critic(episode.observations[:-1], episode.actions)
    return ValueTrace(stored, predicted_values, np.array(returns[::-1]) if episode.terminated else None)


def _select_recordings(episodes: Iterable[RawEpisode]) -> list[Recording]:
    return [episode for episode in episodes if isinstance(episode, Recording)]
