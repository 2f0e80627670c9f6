import numpy as np

from application.calibration.random_rigs import sample_random_rig
from application.settings.layers import resolve
from domain.calibration.playability import adapt_game_to_rig
from domain.game.geometry import Geometry
from domain.game.rig import Model, Rig
from domain.game.settings import GameSettings


def test_random_rigs_span_their_bounds_and_are_measured_to_5_mm():
    samples = [resolve(sample_random_rig(seed)) for seed in range(100, 120)]
    sims = [settings.sim for settings in samples]
    for bound, deviations in (
        (0.04, [np.linalg.norm(np.subtract(sim.cup_base, Rig().cup_base)) for sim in sims]),
        (30, [np.degrees(np.arccos(sim.cup_axis[1])) for sim in sims]),
        (0.03, [np.linalg.norm(Geometry(sim).observer_origin - (1, 0, 0)) for sim in sims]),
        (0.06, [abs(sim.string_length - 0.18) for sim in sims]),
        (0.12, [sim.tracker_latency[1] for sim in sims]),
        (0.05, [sim.command_delay[1] for sim in sims]),
        (2, [max(sim.joint_play_deg) for sim in sims]),
        (2, [abs(sim.sway_frequency - 4) for sim in sims]),
        (0.005, [abs(settings.rig.string_length - settings.sim.string_length) for settings in samples]),
        (0.005, [np.linalg.norm(np.subtract(settings.rig.cup_base, settings.sim.cup_base)) for settings in samples]),
    ):
        assert 0.7 * bound < max(deviations) <= bound
    assert all(settings.model == Model() and settings.rig.observer_distance == 1 for settings in samples)
    assert samples[0].game == adapt_game_to_rig(samples[0].rig, GameSettings())
    assert sample_random_rig(np.random.default_rng(100)) == sample_random_rig(100)
