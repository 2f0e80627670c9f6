import attrs
import numpy as np

from application.reporting.actor_critic_snapshot import ActorCriticSnapshot
from application.reporting.episode_sampling import sample_episodes
from application.reporting.explanation import explain_run
from application.settings.schema import Settings
from domain.explanation.inputs import list_input_names
from domain.game.derivation import derive_episode
from entrypoints import wiring

RULES = Settings().rules
INPUTS = list_input_names(RULES.game)


def explain_stored_run(run, actor, critic=None):
    archive = wiring.open_archive(run)
    history = archive.read_history()
    actor_critic = ActorCriticSnapshot(lambda raw: derive_episode(raw, history.settings.rules).episode, actor, critic)
    return explain_run(history, archive, next(sample_episodes(history, archive, max_count=4)), actor_critic)


def test_attribution_ranks_used_input_first_in_every_phase(game_run):
    used_index = INPUTS.index("ball velocity, sideways")
    attribution = explain_stored_run(game_run, lambda observation: np.tanh([observation[used_index], 0, 0])).attribution
    assert list(attribution.effects) == ["Start", "Swing", "Flight"]
    for effects in attribution.effects.values():
        assert attribution.inputs[effects.sum(axis=1).argmax()] == "ball velocity, sideways"
        assert attribution.actions[effects.sum(axis=0).argmax()] == "RShoulderRoll"


def test_value_trace_has_returns_only_for_terminated_episode(game_run):
    catch, miss = explain_stored_run(game_run, None, lambda observations, _: observations[:, 0]).value_traces
    assert (catch.episode.success, miss.episode.success) == (True, False)
    assert len(catch.predicted_values) == len(catch.returns)
    assert catch.returns[-1] == 1  # the terminal reward
    assert miss.returns is None  # truncated


def test_sample_excludes_episodes_of_another_origin(game_run):
    archive = wiring.open_archive(game_run)
    history = attrs.evolve(archive.read_history(), origin="real")  # version 0.1.0 relabelled a run on `resume`
    assert list(sample_episodes(history, archive, max_count=2)) == []
