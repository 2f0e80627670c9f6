"""Connects a plugin's loss terms to the agent, and its callbacks to the run."""

from typing import Any, cast

import numpy as np

from application.plugins.validation import reject_plugin_errors, validate_game_functions
from application.settings.schema import Settings
from application.training.actor_critic import ActorCriticAgent
from application.training.agent import Agent, AgentFactory, AgentInputs
from application.training.ports import Run
from domain.episode import Episode
from domain.errors import InputError
from domain.gym_trajectory import TaskSpace
from domain.learning.learner import Learner
from domain.plugin import GAME_FUNCTIONS, LOSS_FUNCTIONS, ON_EPISODE, ON_PRACTICE, ON_UPDATE, PluginSettings
from domain.reports import EpisodeRow, UpdateRow

_PROBE_STEP_COUNT = 32


def validate_training_plugin(settings: Settings, task_space: TaskSpace | None) -> None:
    """Raise `InputError` unless the plugin is loaded and works. Its callbacks are not called."""
    settings.plugin.check_loaded()
    validate_game_functions(settings)
    if settings.plugin.list_enabled(LOSS_FUNCTIONS):
        with reject_plugin_errors():
            _probe_loss_terms(settings, task_space)


def _probe_loss_terms(settings: Settings, task_space: TaskSpace | None) -> None:
    """Update a temporary learner on random transitions, until both the critics and the actor have changed."""
    rng = np.random.default_rng(0)
    observation_size = task_space.observation_size if task_space else settings.rules.observation_size
    action_size = len(task_space.low if task_space else settings.game.joints)
    learner = Learner(settings.learner, settings.replay, observation_size, action_size, 0)
    learner.set_loss_terms(settings.plugin)
    shapes = ((_PROBE_STEP_COUNT + 1, observation_size), (_PROBE_STEP_COUNT, action_size), (_PROBE_STEP_COUNT,))
    for is_demonstration in (True, False):
        observations, actions, rewards = (rng.uniform(-1, 1, shape).astype(np.float32) for shape in shapes)
        learner.add_episode(Episode(observations, actions, rewards, True, False), demonstration=is_demonstration)
    try:
        while learner.updates < settings.learner.actor_every:
            learner.update()
    finally:  # non-finite weights are the cause of any error in a later update
        if not all(network.flat_weights.isfinite().all() for network in (learner.actor, learner.critics)):
            raise InputError(f"A loss term of the plugin {settings.plugin.name} has a non-finite gradient.")


def check_plugin_unchanged(stored: PluginSettings, revised: PluginSettings) -> None:
    """Raise `InputError` unless a run can continue with `revised`. Callbacks may be disabled or enabled."""
    names = (*GAME_FUNCTIONS, *LOSS_FUNCTIONS)
    if stored.sha256 != revised.sha256 or stored.list_enabled(names) != revised.list_enabled(names):
        raise InputError(f"{stored.describe_mismatch(revised)} To change the plugin, start a new run with --from.")


def add_loss_terms(agent_factory: AgentFactory, plugin: PluginSettings) -> AgentFactory:
    """Return a factory whose agents also minimize the loss terms of `plugin`."""
    if not (names := plugin.list_enabled(LOSS_FUNCTIONS)):
        return agent_factory

    def create_agent(inputs: AgentInputs) -> Agent:
        if not isinstance(agent := agent_factory(inputs), ActorCriticAgent):
            raise InputError(
                f"{names[0]} of the plugin {plugin.name} applies only to the built-in actor-critic. "
                "Remove --plugin, or list the function in plugin.disabled."
            )
        agent.learner.set_loss_terms(plugin)
        return agent

    return create_agent


def add_callbacks(run: Run, plugin: PluginSettings) -> Run:
    """Return a `Run` that passes each row to the callback of `plugin`, after `run` has stored it."""
    return cast(Run, _CallbackRun(run, plugin)) if plugin.list_enabled((ON_EPISODE, ON_PRACTICE, ON_UPDATE)) else run


def invoke_callback(plugin: PluginSettings, name: str, run: Run, argument: object) -> None:
    if callback := plugin.get_function(name):
        callback(run.path, argument)


class _CallbackRun:
    def __init__(self, run: Run, plugin: PluginSettings) -> None:
        self._run, self._plugin = run, plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def append_episode(self, row: EpisodeRow) -> None:
        self._run.append_episode(row)
        invoke_callback(self._plugin, ON_EPISODE, self._run, row)

    def append_practice(self, row: EpisodeRow) -> None:
        self._run.append_practice(row)
        invoke_callback(self._plugin, ON_PRACTICE, self._run, row)

    def append_updates(self, row: UpdateRow) -> None:
        self._run.append_updates(row)
        invoke_callback(self._plugin, ON_UPDATE, self._run, row)
