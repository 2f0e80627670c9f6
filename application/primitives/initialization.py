"""Creates the policy search agent from demonstrations or from an earlier run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import structlog

from application.backend import Backend
from application.primitives.search_agent import SearchAgent
from application.rollout import play_episode
from application.settings.schema import Settings
from application.stop import Stop
from application.training.agent import AgentInputs, EarlierRun
from domain.arrays import Floats
from domain.episode import Episode
from domain.errors import InputError
from domain.game.recording import Recording
from domain.learning.policy import NetworkPolicy
from domain.ports import Environment
from domain.primitives.dmp import Primitive
from domain.primitives.imitation import find_best_throws
from domain.primitives.local_models import LocalModels
from domain.primitives.movement import Movement
from domain.primitives.policies import SearchedPolicy, load_searched_policy
from domain.primitives.settings import SearchSettings
from domain.primitives.spaces import create_space
from domain.primitives.trajectory import SPACING

_log = structlog.get_logger()

_MAX_MOVEMENT_STEPS = 2000


def create_search_agent(
    inputs: AgentInputs, backend: Backend, record_task_demonstrations: Callable[[str], Sequence[Any]]
) -> SearchAgent:
    """Create the agent. `record_task_demonstrations` supplies those of a Gymnasium task if the run has none."""
    settings, search_settings = inputs.settings, inputs.settings.search
    recordings: Sequence[Any] = inputs.recorded_demonstrations
    if inputs.saved_state:
        return SearchAgent(search_settings, [load_searched_policy(inputs.saved_state["policy"])])
    if inputs.earlier_run:
        agent = SearchAgent(search_settings, [_inherit_policy(inputs.earlier_run, settings)])
        agent.has_inherited_policy = True
        return agent
    if not inputs.task_space:
        return SearchAgent(search_settings, imitate_throws(recordings, settings))
    with backend.open_environment(settings, Stop()) as task:
        episodes = list(map(task.derive_episode, recordings or record_task_demonstrations(settings.env)))
        return SearchAgent(search_settings, [_create_task_policy(task, episodes, settings)])


def imitate_throws(demonstrations: Sequence[Recording], settings: Settings) -> list[Movement]:
    """Return the initial movement, and up to `training.restarts` more from other demonstrations."""
    if not demonstrations:
        raise InputError("A throw starts as an imitation, and there is no demonstration. Add --demos FILE.")
    ranked_throws = find_best_throws(_select_demonstrations(demonstrations, settings.search), settings.rules)
    best_throw, space = ranked_throws[0], create_space(settings.rules, settings.throw.space)
    _log.info(
        "imitating",
        demonstration=settings.search.demonstration or best_throw.demonstration + 1,
        from_s=round(best_throw.start, 2),
        seconds=round(SPACING * (len(best_throw.angles) - 1), 2),
    )
    throws = ranked_throws[: 1 + settings.training.restarts]
    return [_fit_movement(space.to_path(throw.angles), settings.search, is_single_action=True) for throw in throws]


def _create_task_policy(task: Environment, demonstrations: Sequence[Episode], settings: Settings) -> SearchedPolicy:
    """Return the initial policy for a Gymnasium task. One episode of zero actions reveals its observation layout."""
    idle_episode = play_episode(task, lambda _: np.zeros(task.action_size, np.float32), seed=0).episode
    if settings.search.policy == "local-models":
        if task.observation_size % 2 or task.observation_size <= 2 * task.action_size:
            raise InputError(
                "search.policy = local-models needs observations of joint angles, joint velocities, and a target and "
                f"an achieved acceleration. {settings.env} has {task.observation_size} observations for "
                f"{task.action_size} joints."
            )
        return LocalModels.create_untrained(idle_episode.observations[0], task.action_size, settings.search.model_width)
    if not np.array_equal(idle_episode.observations[:, -1], np.arange(len(idle_episode) + 1)):
        raise InputError(
            f"A primitive is open-loop and indexed by time, but the last observation of {settings.env} does not count "
            "its steps. Wrap it in Gymnasium's TimeAwareObservation, or try --env SwingUp-v0."
        )
    candidates = _select_demonstrations(demonstrations, settings.search) or [idle_episode]
    actions = max(candidates, key=lambda episode: episode.total_reward).actions.astype(np.float64)
    if len(actions) > _MAX_MOVEMENT_STEPS:
        raise InputError(f"A primitive has at most {_MAX_MOVEMENT_STEPS} steps, and this episode has {len(actions)}.")
    return _fit_movement(np.vstack([actions[:1], actions]), settings.search, is_single_action=False)


def _inherit_policy(source: EarlierRun, settings: Settings) -> SearchedPolicy:
    path = settings.training.start_from
    if isinstance(source.policy, NetworkPolicy):
        raise InputError(f"{path} holds a network. To imitate it, record it with `record --from` for --demos.")
    if _get_policy_signature(source.settings) != _get_policy_signature(settings):
        raise InputError(
            f"The policy of {path} has another env, search.policy, throw.space, game.joints or game.arm. "
            "Use that run's values, or omit --from."
        )
    return source.policy


def _get_policy_signature(settings: Settings) -> tuple[object, ...]:
    return settings.env, settings.search.policy, settings.throw.space, settings.game.joints, settings.game.arm


def _select_demonstrations[T](demonstrations: Sequence[T], search: SearchSettings) -> Sequence[T]:
    if (number := search.demonstration) > len(demonstrations):
        raise InputError(f"search.demonstration is {number}, but there are only {len(demonstrations)}.")
    return demonstrations[number - 1 : number] if number else demonstrations


def _fit_movement(path: Floats, search: SearchSettings, *, is_single_action: bool) -> Movement:
    """Fit a primitive to `path` (steps + 1, D)."""
    step_count = len(path) - 1
    return Movement(Primitive.fit_to_path(path, search.count_bases(step_count)), step_count, is_single_action)
