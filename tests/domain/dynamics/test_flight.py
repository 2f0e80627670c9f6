"""The ball under a stationary arm, with the model's own contact solver."""

import numpy as np
import pytest

from domain.dynamics.contacts import resolve_contacts
from domain.dynamics.flight import BALL_STATE, simulate_flight
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import TICK
from domain.game.geometry import Geometry

SIM = SimSettings()
CUP = Geometry(SIM).compute_cup_poses(np.radians([[10.0, 0, 0, 10, 0]]))
REST_POSITION = Geometry(SIM).compute_knot_positions(CUP)[0] - (0, 0, SIM.tether_length)
SQUARED_GYRATION = 0.4 * SIM.ball_radius**2  # m², of a solid sphere


def create_world(rocking):
    return create_world_parameters([SimSettings(drag=0.0, rocking=rocking)])[0]


def create_ball(velocity):
    """Return a ball in its rest position that has `velocity` (3,) in m/s, and no spin."""
    ball = np.zeros(1, BALL_STATE)[0]
    ball["motion"], ball["rotation"] = [*REST_POSITION, *velocity], [0, 0, 1, 0, 0, 0]
    return ball


def advance_ball(ball, world, tick_count):
    """Return the path (tick_count + 1, 3), and the number of ticks that needed the contact solver."""
    cups, path, contact_count = CUP.repeat(tick_count + 1, axis=0), np.empty((tick_count + 1, 3)), 0
    tick = simulate_flight(ball, world, cups, path, 0, TICK)
    while tick < tick_count:
        resolve_contacts(ball, world, cups, tick, TICK)
        tick, contact_count = simulate_flight(ball, world, cups, path, tick + 1, TICK), contact_count + 1
    return path, contact_count


def compute_energy(ball):
    """Return the ball's energy per unit mass, relative to its rest state."""
    height, velocity, spin = ball["motion"][2] - REST_POSITION[2], ball["motion"][3:], ball["rotation"][3:]
    return GRAVITY * height + (velocity @ velocity + SQUARED_GYRATION * spin @ spin) / 2


def test_rocking_ball_has_the_normal_modes_of_a_double_pendulum():
    length, radius, gyration = SIM.string_length, SIM.ball_radius, SQUARED_GYRATION
    coefficients = [length * gyration, -GRAVITY * (gyration + radius**2 + length * radius), GRAVITY**2 * radius]
    expected = np.sqrt(np.sort(np.roots(coefficients))) / (2 * np.pi)
    path, _ = advance_ball(create_ball([0.02, 0, 0]), create_world(rocking=1.0), 2000)
    spectrum = np.abs(np.fft.rfft(np.diff(path[:, 0], 2) * np.hanning(len(path) - 2), 2**16))
    frequencies = np.fft.rfftfreq(2**16, TICK)
    peaks = [frequencies[(spectrum * band).argmax()] for band in (frequencies < 3, frequencies > 3)]
    assert peaks == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rocking", [0.0, 1.0])
def test_slack_wrapping_and_contacts_do_not_increase_energy(rng, rocking):
    world, contact_count = create_world(rocking), 0
    for velocity in rng.normal(0, 2, (40, 3)):
        ball = create_ball(velocity)
        start = compute_energy(ball)
        for _ in range(50):
            contact_count += advance_ball(ball, world, 10)[1]
            # The velocity lags the position by half a tick, which misstates the energy by g × speed × TICK / 2.
            assert compute_energy(ball) < start + GRAVITY * np.sqrt(2 * start) * TICK
    assert contact_count > 40
