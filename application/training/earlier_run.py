"""Loads the run that `training.start_from` names."""

from pathlib import Path

import attrs

from application.settings.published import PUBLISHED
from application.settings.schema import Settings
from application.settings.usage import list_overridden_keys
from application.training.agent import EarlierRun
from application.training.checkpoint import extract_critics
from application.training.ports import RunRepository

_MAX_INHERITED_EPISODES = 500


def adopt_network_layout(settings: Settings, runs: RunRepository) -> Settings:
    """Return `settings` with the observation and layers of the earlier run, so that its policy can be inherited.

    The defaults of both differ between presets. A value that the user or a published preset states is kept.
    """
    if not settings.training.start_from or settings.search.enabled or settings.preset in ("original", *PUBLISHED):
        return settings
    _, source = runs.load_policy(Path(settings.training.start_from))
    if source.search.enabled or source.env != settings.env:
        return settings
    stated_keys, game, learner = list_overridden_keys(settings), settings.game, settings.learner
    if "game.observation" not in stated_keys:
        game = attrs.evolve(game, observation=source.game.observation)
    if "learner.hidden" not in stated_keys:
        learner = attrs.evolve(learner, hidden=source.learner.hidden)
    return attrs.evolve(settings, game=game, learner=learner)


def load_earlier_run(settings: Settings, runs: RunRepository) -> EarlierRun | None:
    if not settings.training.start_from:
        return None
    path = Path(settings.training.start_from)
    policy, source_settings = runs.load_policy(path)
    if settings.search.enabled or not runs.is_run(path):  # policy search uses no episodes; a policy file has none
        return EarlierRun(source_settings, policy)
    reader = runs.open_reader(path)
    critic_weights, _ = extract_critics(reader.read_checkpoint()) or (None, None)
    return EarlierRun(source_settings, policy, critic_weights, reader.read_newest_episodes(_MAX_INHERITED_EPISODES))
