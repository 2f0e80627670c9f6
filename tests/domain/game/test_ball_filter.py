import numpy as np
import pytest

from domain.dynamics.pendulum import simulate_swing
from domain.game.ball_filter import FILTER_STATE, track_ball
from domain.game.perception import create_rig_parameters
from domain.game.rules import Rules

RULES, DT = Rules(), 0.005
KNOTS = np.zeros((601, 3))
TICKS = np.arange(0, 601, 13)  # about 15 Hz
EVENT_ROW = 27  # the ball is near its highest speed


def simulate_ball(ball, tick_count):
    return simulate_swing(np.array(ball, float), KNOTS[: tick_count + 1], RULES.rig.tether_length, RULES.model.drag, DT)


def filter_measurements(measurements):
    return track_ball(np.zeros(1, FILTER_STATE)[0], create_rig_parameters([RULES])[0], KNOTS, TICKS, measurements, DT)


@pytest.fixture
def swing():
    return simulate_ball([0, 0, -RULES.rig.tether_length, 0, 0.5, 0], 600)


@pytest.fixture
def noise(rng):
    return rng.normal(0, RULES.model.tracker_noise, (len(TICKS), 3))


def test_estimate_is_more_accurate_than_the_measurements(swing, noise):
    errors = (filter_measurements(swing[TICKS, :3] + noise) - swing[TICKS])[10:]
    assert np.linalg.norm(errors[:, :3]) < 0.6 * np.linalg.norm(noise[10:])
    assert np.sqrt(np.mean(errors[:, 4] ** 2)) < 0.04


def test_outlier_is_rejected_and_leaves_the_estimate_unchanged(swing, noise):
    measurements = swing[TICKS, :3] + noise
    expected = filter_measurements(measurements)
    measurements[EVENT_ROW, 2] += 0.12
    estimates = filter_measurements(measurements)
    assert np.flatnonzero(np.isnan(estimates[:, 0])).tolist() == [EVENT_ROW]
    assert estimates[EVENT_ROW + 1 :, 1:3] == pytest.approx(expected[EVENT_ROW + 1 :, 1:3], abs=0.004)


@pytest.mark.parametrize("rebound_speed", [0.3, 1.0])
def test_estimate_follows_a_bounce_within_five_measurements(swing, noise, rebound_speed):
    tick = TICKS[EVENT_ROW]
    velocity = swing[tick, 3:]
    swing[tick:] = simulate_ball([*swing[tick, :3], *-rebound_speed * velocity / np.linalg.norm(velocity)], 600 - tick)
    errors = (filter_measurements(swing[TICKS, :3] + noise) - swing[TICKS])[EVENT_ROW + 5 :]
    assert np.abs(errors[:, 1:3]).max() < 0.012
    assert np.abs(errors[:, 4:]).max() < 0.15
