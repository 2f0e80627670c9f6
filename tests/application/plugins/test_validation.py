import itertools

import pytest

from application.plugins.validation import validate_game_functions
from application.settings.layers import resolve
from domain.errors import InputError
from tests.support.plugins import load_function

REWARDS, FEATURES = "compute_rewards(scene, step)", "compute_features(scene)"


@pytest.mark.parametrize(
    ("header", "result", "expected_message"),
    [
        (REWARDS, "scene.velocity", "raised AttributeError at line 4"),
        (REWARDS, "1.0", "NumPy array of real numbers, not float"),
        (REWARDS, "scene.ball", r"shape \(7, 3\) for N = 7, expected \(7,\)"),
        (REWARDS, "scene.miss[:, None].squeeze() + np.zeros(7)", r"for N = 1, expected \(1,\)"),
        (REWARDS, "np.where(scene.step_index == 9, np.nan, 0)", "returned nan"),
        (REWARDS, "step.rewards + 1e39", "finite float32"),
        (REWARDS, "step.rewards - np.linalg.norm(scene.ball)", "alone than within a batch"),
        (FEATURES, "scene.ball", r"expected \(7, 2\)"),
        (FEATURES, "np.random.default_rng().random((len(scene.time), 2))", "alone than within a batch"),
    ],
)
def test_invalid_result_is_rejected(tmp_path, header, result, expected_message):
    with pytest.raises(InputError, match=expected_message):
        validate_game_functions(resolve(load_function(tmp_path, header, result)))


@pytest.mark.parametrize("layer", [{"env": "Pendulum-v1"}, {"preset": "power"}])
def test_reward_is_rejected_where_it_would_not_be_called(tmp_path, layer):
    plugin = load_function(tmp_path, REWARDS, "step.rewards")
    with pytest.raises(InputError, match="applies to the steps of the game"):
        validate_game_functions(resolve(plugin, layer))
    validate_game_functions(resolve(plugin, layer, {"plugin": {"disabled": ["compute_rewards"]}}))


def test_slow_function_is_rejected_only_on_a_robot(tmp_path):
    plugin, get_time = load_function(tmp_path, FEATURES, "scene.ball[:, :2]"), itertools.count(0, 0.05).__next__
    validate_game_functions(resolve(plugin), get_time)
    with pytest.raises(InputError, match=r"takes 0\.050 s per step"):
        validate_game_functions(resolve(plugin, {"backend": "nao"}), get_time)
