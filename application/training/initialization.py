"""Creates the actor-critic agent from demonstrations, an earlier run, or pretrained weights."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
import structlog

from application.evaluation import FIRST_ATTEMPT_STEPS
from application.settings.schema import Settings
from application.stop import Stop
from application.training.actor_critic import ActionPlanner, ActorCriticAgent, StartPhase
from application.training.agent import AgentInputs, EarlierRun
from application.training.practice import play_batch
from application.training.pretrained import WeightsLoader, load_pretrained_networks
from application.training.worlds import list_practice_worlds
from domain.arrays import Floats32
from domain.errors import InputError
from domain.game.batch import GameBatch
from domain.game.derivation import derive_episode
from domain.game.initial_actions import Plan, plan_initial_actions
from domain.learning.learner import Learner
from domain.learning.policy import NetworkPolicy

_log = structlog.get_logger()

_PLANNING_THREAD_COUNT = 2
_COMPARISON_EPISODES = 256
# Fine-tuning improves the pretrained swing far more than a planned one, so a plan must catch this much more often.
_PLAN_MARGIN = 0.4
_MAX_PLAN_RATE = 0.7  # which a plan rarely exceeds in randomized worlds


def create_actor_critic(inputs: AgentInputs, load_weights: WeightsLoader | None = None) -> ActorCriticAgent:
    """Create the agent. A rehearsal starts from pretrained weights, unless it inherits the policy of an earlier run."""
    settings = inputs.settings
    learner = Learner(settings.learner, settings.replay, inputs.observation_size, inputs.action_size, settings.seed)
    pretrained = load_pretrained_networks(settings, load_weights) if load_weights else None
    planner = (
        None if inputs.task_space else _create_planner(settings, pretrained[0] if pretrained else None, inputs.stop)
    )
    agent = ActorCriticAgent(learner, settings.training, planner)
    if inputs.saved_state:
        return agent
    demonstrations = inputs.derive_demonstrations() if settings.training.learn_from_demos else ()
    if not (demonstrations or settings.learner.value_weight):
        raise InputError(
            "With learner.value_weight = 0 the agent only copies demonstrations, and there are none. Add --demos FILE."
        )
    for episode in demonstrations:
        learner.add_episode(episode, demonstration=True)
    if inputs.earlier_run:
        _inherit_run(agent, inputs, inputs.earlier_run)
    if pretrained and not agent.has_inherited_policy:
        learner.load_weights(*pretrained)
        agent.start_phase = StartPhase(is_pretrained=True)
    elif settings.rehearsal.enabled and settings.rehearsal.head_start and not agent.has_inherited_policy:
        _log.warning("The pretrained policy has other inputs, layers or rewards, so practice starts from scratch.")
    return agent


def _create_planner(settings: Settings, pretrained_policy: NetworkPolicy | None, stop: Stop) -> ActionPlanner | None:
    """Return a planner that computes the initial action sequences of each restart on first use."""
    if not settings.training.planned_openings:
        return None
    return functools.cache(functools.partial(_plan_action_sequences, settings, pretrained_policy, stop))


def _plan_action_sequences(
    settings: Settings, policy: NetworkPolicy | None, stop: Stop, restart_index: int
) -> list[Floats32]:
    """Return the sequences, best first, or none if the pretrained `policy` is the better start."""
    training, rng = settings.training, np.random.default_rng([settings.seed, 0, restart_index])
    worlds, policy_rate = list_practice_worlds(settings), -1.0
    if policy:
        games, max_steps = GameBatch([settings.rules], worlds, _COMPARISON_EPISODES), FIRST_ATTEMPT_STEPS
        seeds = rng.integers(2**64, size=_COMPARISON_EPISODES, dtype=np.uint64)
        episodes = play_batch(
            games, seeds, lambda observations, *_: policy.select_actions(observations), np.full(len(seeds), max_steps)
        )
        policy_rate = float(episodes.success.mean())
        _log.info("tested the pretrained policy", first_attempt_rate=round(policy_rate, 2))
        if policy_rate + _PLAN_MARGIN >= _MAX_PLAN_RATE:
            return []
    lengths = list(itertools.islice(itertools.cycle(training.planned_steps), training.planned_openings))
    with ThreadPoolExecutor(_PLANNING_THREAD_COUNT) as executor:

        def map_until_stopped(function: Callable[..., Plan], *columns: Iterable[Any]) -> Iterator[Plan]:
            for plan in executor.map(function, *columns, buffersize=2 * _PLANNING_THREAD_COUNT):
                stop.check()
                yield plan

        plans = plan_initial_actions(settings.rules, worlds, lengths, rng, map_until_stopped)
    _log.info("planned", catch_rate=round(plans[0].catch_rate, 2), steps=sum(plan.step_count for plan in plans))
    return [plan.actions for plan in plans] if plans[0].catch_rate > policy_rate + _PLAN_MARGIN else []


def _inherit_run(agent: ActorCriticAgent, inputs: AgentInputs, source: EarlierRun) -> None:
    settings, task_space, learner, policy = inputs.settings, inputs.task_space, agent.learner, source.policy
    if not isinstance(policy, NetworkPolicy):
        raise InputError(
            f"This needs an actor-critic's network, and {settings.training.start_from} was trained by "
            f"{source.settings.search.learner}."
        )
    # The episodes are derived with the current rules, and the geometry that they were recorded with.
    rules = attrs.evolve(settings.rules, rig=source.settings.rules.rig, model=source.settings.model)
    recordings = source.recordings if source.settings.env == settings.env else ()
    for recording in recordings:
        learner.add_episode(
            task_space.derive_episode(recording) if task_space else derive_episode(recording, rules).episode
        )
    if _is_actor_compatible(policy, source.settings, learner, settings):
        has_compatible_critics = _are_critics_compatible(source.settings, settings)
        learner.load_weights(policy, source.critic_weights if has_compatible_critics else None)
        agent.start_phase, agent.has_inherited_policy = None, True
    elif not recordings:
        raise InputError(
            f"The policy of {settings.training.start_from} has other actions, observations or layers, and no episodes "
            "of this task came with it. Use that run's game and learner.hidden settings, or omit --from."
        )


def _is_actor_compatible(policy: NetworkPolicy, source: Settings, learner: Learner, settings: Settings) -> bool:
    source_layout, layout = (
        () if one.env else (one.game.joints, one.game.observation, one.plugin.observation_digest)
        for one in (source, settings)
    )
    return source_layout == layout and policy.actor.sizes == learner.actor.sizes


def _are_critics_compatible(source: Settings, settings: Settings) -> bool:
    """Return whether both critics estimate the same return with the same architecture."""
    source_signature, signature = (
        (
            one.env,
            one.reward,
            one.plugin.reward_digest,
            one.learner.discount,
            one.learner.critics,
            one.learner.layer_norm,
        )
        for one in (source, settings)
    )
    return source_signature == signature
