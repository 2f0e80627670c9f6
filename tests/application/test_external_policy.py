import itertools

import numpy as np
import pytest

from application.export import build_game_metadata
from application.external_policy import ExternalPolicy, validate_policy
from application.settings.layers import resolve
from domain.errors import InputError, RunError
from domain.gym_trajectory import TaskSpace

SETTINGS = resolve()
OBSERVATION = np.ones(SETTINGS.game.observation_size, np.float32)


def validate(function, settings=SETTINGS, task_space=None, **options):
    return validate_policy(ExternalPolicy("mine", function, **options), settings, task_space)


def test_action_is_flattened_and_clipped_and_the_observation_is_not_modified():
    def select_action(observation):
        observation[:] = 0
        return [[1e300, -2, 0.5]]

    action = validate(select_action)(observation := OBSERVATION.copy())
    assert (action.tolist(), action.dtype, observation.min()) == ([1, -1, 0.5], np.float32, 1)


@pytest.mark.parametrize(("is_normalized", "expected"), [(False, -0.5), (True, 1.0)])
def test_task_action_is_in_task_units_unless_normalized(is_normalized, expected):
    bounds = (np.float32([1, 1]), np.float32([2, 2]))
    space = TaskSpace(2, np.float32([0]), np.float32([4]), observation_bounds=bounds)
    policy = validate(lambda observation: np.sqrt(observation[0]), task_space=space, is_normalized=is_normalized)
    assert policy(np.float32([1, 1])).tolist() == [expected]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _: None, r"shape \(\), expected \(3,\)"),
        (lambda _: np.zeros(5), r"shape \(5,\), expected \(3,\)"),
        (lambda _: (np.zeros(3), None), "must return an array of numbers"),
        (lambda _: [0, np.inf, 0], "non-finite"),
        (lambda observation: np.where(observation[:3] > 1, np.nan, 0), "non-finite"),
        (lambda observation: observation[1000], "failed on an observation.*IndexError"),
    ],
)
def test_invalid_policy_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        validate(function)


def test_later_invalid_action_is_a_run_error():
    policy = validate(lambda observation: np.where(observation[:3] > 100, np.nan, 0))
    with pytest.raises(RunError, match="non-finite"):
        policy(1000 * OBSERVATION)


def test_slow_policy_is_refused_only_on_a_robot():
    policy, get_time = ExternalPolicy("mine", lambda _: np.zeros(3)), itertools.count(step=0.2).__next__
    assert validate_policy(policy, SETTINGS, None, get_time)(OBSERVATION).tolist() == [0, 0, 0]
    with pytest.raises(InputError, match=r"takes 0\.20 s per action"):
        validate_policy(policy, resolve({"backend": "nao"}), None, get_time)


def test_digest_distinguishes_deterministic_policies_and_is_stable_for_stochastic_ones(rng):
    digests = [validate(lambda observation, gain=gain: gain * observation[:3]).digest for gain in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]
    assert validate(lambda _: rng.uniform(-1, 1, 3)).digest == validate(lambda _: rng.uniform(-1, 1, 3)).digest


@pytest.mark.parametrize(
    ("game", "key"),
    [({"observation": list(SETTINGS.game.observation[::-1])}, "observations"), ({"period": 0.3}, "period_s")],
)
def test_model_exported_for_another_game_is_refused(game, key):
    metadata = {"naocup_version": "0.1.0", **build_game_metadata(resolve({"game": game}).game)}
    with pytest.raises(InputError, match=f"exported for the {key}"):
        validate(lambda _: np.zeros(3), metadata=metadata)
