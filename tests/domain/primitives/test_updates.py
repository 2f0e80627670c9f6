import numpy as np
import pytest

from domain.episode import Episode
from domain.errors import DivergedError
from domain.primitives import updates
from domain.primitives.dmp import Primitive
from domain.primitives.movement import Movement
from domain.primitives.search import Search
from domain.primitives.settings import LEARNERS, SearchSettings

# A linear-quadratic problem: x' = A x + B u, with u = gains · x + noise, and a cost of |x|² + u² at each step.
A, B = np.array([[1.0, 0.3], [0.0, 0.9]]), np.array([0.1, 0.4])
GAINS, START, NOISE, STEPS = np.array([-0.3, -0.2]), np.array([1.0, -1.5]), 0.4, 6


def compute_second_moments(gains):
    """Return E[x xᵀ] before each step."""
    closed_loop, moments = A + np.outer(B, gains), [np.outer(START, START)]
    for _ in range(STEPS - 1):
        moments.append(closed_loop @ moments[-1] @ closed_loop.T + NOISE**2 * np.outer(B, B))
    return np.array(moments)


def compute_exact_gradient():
    def compute_expected_return(gains):
        return -sum(np.trace(moments) + gains @ moments @ gains + NOISE**2 for moments in compute_second_moments(gains))

    return np.array([compute_expected_return(GAINS + 1e-20j * axis).imag / 1e-20 for axis in np.eye(2)])


def sample_rollouts(gains, rng):
    states, scores, rewards = np.tile(START, (len(gains), 1)), [], []
    for _ in range(STEPS):
        noise = rng.normal(0, NOISE, len(gains))
        actions = (gains * states).sum(axis=1) + noise
        scores.append(states * noise[:, None] / NOISE**2)
        rewards.append(-np.square(states).sum(axis=1) - actions**2)
        states = states @ A.T + np.outer(actions, B)
    return np.stack(scores, axis=1), np.stack(rewards, axis=1)


def compute_relative_error(estimate, exact):
    return np.linalg.norm(estimate - exact) / np.linalg.norm(exact)


@pytest.fixture(scope="module")
def rollouts():
    return sample_rollouts(np.tile(GAINS, (100_000, 1)), np.random.default_rng(0))


@pytest.mark.parametrize("estimate", [updates.compute_reinforce_gradient, updates.compute_gpomdp_gradient])
def test_policy_gradient_matches_exact_gradient(estimate, rollouts):
    assert compute_relative_error(estimate(*rollouts), compute_exact_gradient()) < 0.03


def test_natural_gradient_matches_inverse_fisher_times_gradient(rollouts):
    fisher = compute_second_moments(GAINS).sum(axis=0) / NOISE**2
    assert (
        compute_relative_error(
            updates.compute_natural_gradient(*rollouts), np.linalg.solve(fisher, compute_exact_gradient())
        )
        < 0.03
    )


def test_finite_difference_gradient_matches_exact_gradient(rng):
    perturbations = rng.normal(0, 0.08, (400_000, 2))
    returns = sample_rollouts(GAINS + perturbations, rng)[1].sum(axis=1)
    assert (
        compute_relative_error(
            updates.compute_finite_difference_gradient(perturbations, returns), compute_exact_gradient()
        )
        < 0.03
    )


def test_power_update_matches_worked_example():
    weights = updates.compute_importance_weights(np.array([1.0, 5.0, 2.0, 3.0]), best=2)
    np.testing.assert_allclose(weights, [0, 0.75, 0, 0.25])
    np.testing.assert_allclose(
        updates.compute_power_update(np.array([1.0]), np.array([[9.0], [2.0], [9.0], [6.0]]), weights), [3.0]
    )


def test_regression_weights_samples_and_keeps_prior_in_null_space():
    features, actions = np.array([[1.0, 0.0], [1.0, 0.0]]), np.array([[2.0], [6.0]])
    fitted = updates.solve_reward_weighted_regression(np.array([[0.0], [7.0]]), features, actions, np.array([3.0, 1.0]))
    np.testing.assert_allclose(fitted, [[3.0], [7.0]])


def run_search(learner, reward, rollout_count, rng):
    """Return the path after optimizing 26 weights in batches of 4 rollouts."""
    zero_movement = Movement(Primitive(np.zeros(2), np.zeros(2), np.zeros((13, 2))), 30, at_once=False)
    search = Search(SearchSettings(learner, batch=4, noise=0.2, rate=0.05), zero_movement)
    for _ in range(rollout_count):
        search.add_episode(Episode(None, None, reward(search.create_noisy_policy(rng).path), False, False))
    return search.get_policy().path


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("constant_reward", [0.0, 0.1, -3.0])
def test_constant_reward_leaves_weights_unchanged(learner, constant_reward, rng):
    assert not run_search(learner, lambda path: np.full(len(path), constant_reward), 8, rng).any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_learner_improves_with_batch_smaller_than_parameter_count(learner, rng):
    path = run_search(learner, lambda path: -np.square(path - 0.3).sum(axis=1), 200, rng)
    assert np.square(path - 0.3).mean() < 0.6 * 0.3**2


def test_nan_reward_raises_diverged_error(rng):
    with pytest.raises(DivergedError):
        run_search("power", lambda path: np.full(len(path), np.nan), 1, rng)
