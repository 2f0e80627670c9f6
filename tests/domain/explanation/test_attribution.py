import numpy as np
import pytest

from domain.explanation.attribution import compute_attribution
from domain.explanation.inputs import list_input_names
from domain.game.settings import OBSERVATION_PARTS, GameSettings

INPUTS = list_input_names(GameSettings())


@pytest.mark.parametrize("used_index", range(len(INPUTS)))
def test_attribution_finds_only_used_input_at_any_scale(used_index, rng):
    observations = rng.standard_normal((60, len(INPUTS))) * np.logspace(-3, 3, len(INPUTS))
    observations[:, used_index - 1] = 1e4 * observations[:, used_index]  # a scaled copy, which the policy ignores
    deviation = observations[:, used_index].std()
    effects = compute_attribution(
        lambda observation: np.tanh([0, observation[used_index] / deviation]), observations, rng
    )
    assert np.argwhere(effects).tolist() == [[used_index, 1]]


def test_input_names_are_unique():
    game = GameSettings(observation=tuple(OBSERVATION_PARTS))
    assert len(set(list_input_names(game))) == game.observation_size
