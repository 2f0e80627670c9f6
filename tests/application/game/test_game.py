"""The game on the simulated hardware."""

import attrs
import numpy as np
import pytest

from adapters.storage import episode_csv
from adapters.storage.episode_files import read_recordings
from application.game.game import Game
from application.rollout import create_random_actor, play_episode
from application.stop import Stop
from domain.errors import EpisodeCutError
from domain.game.derivation import derive_episode
from domain.game.joints import JOINT_NAMES
from domain.game.recording import Samples
from domain.game.rules import Rules
from domain.game.settings import OBSERVATION_PARTS
from entrypoints import wiring
from entrypoints.jobs.recording import SHIPPED

FULL_OBSERVATION = f"game.observation={list(OBSERVATION_PARTS)}"


@pytest.mark.parametrize(
    "variant", ["preset=default", "preset=original", "game.steady_clock=false", "rig_name=slow-link", FULL_OBSERVATION]
)
def test_episodes_derived_from_file_equal_live_episodes(simulated, rng, tmp_path, variant):
    game, _ = simulated(variant, "rig.cup_rim_radius=0.09", "rig.cup_base_radius=0.08", "game.max_steps=40")
    rollouts = []
    while {rollout.episode.success for rollout in rollouts} != {True, False}:
        rollouts.append(play_episode(game, create_random_actor(3, rng), len(rollouts)))
        episode_csv.append_episode(tmp_path / "raw.csv", len(rollouts), rollouts[-1].recording)
    for rollout, stored in zip(rollouts, read_recordings(tmp_path / "raw.csv"), strict=True):
        np.testing.assert_equal(attrs.asdict(game.derive_episode(stored)), attrs.asdict(rollout.episode))
        assert rollout.episode.observations.shape[1] == game.observation_size


def test_original_preset_observation_layout(simulated):
    game, world = simulated("preset=original")
    history = [game.reset(0)] + [game.step(np.full(3, 0.5, np.float32)).observation for _ in range(4)]
    before, now = history[-2:]
    assert now.shape == (28,)
    assert now[:3] == pytest.approx(np.degrees(world.truth.get_angles()[[1, 0, 4]]), abs=0.1)
    assert now[6:9] == pytest.approx(world.truth.get_ball_state()[:3], abs=0.08)
    assert now[9:15] == pytest.approx(before[6:12])
    assert now[15:18] == pytest.approx(now[:3] - before[:3], abs=1e-5)
    assert now[18:27] == pytest.approx(now[6:15] - before[6:15], abs=1e-6)
    assert now[27] == pytest.approx(0.32 - 0.15)


@pytest.mark.parametrize(
    ("variant", "expected_period", "is_steady"),
    [
        ("preset=default", 0.25, True),
        ("preset=original", 0.32, True),
        ("game.steady_clock=false", 0.15 + 0.02 + 0.055, False),
        ("rig_name=slow-link", 0.31, True),
    ],
)
def test_control_period_matches_settings(simulated, variant, expected_period, is_steady):
    game, _ = simulated(variant)
    recording = play_episode(game, lambda _: np.zeros(3, np.float32), seed=0).recording
    periods = np.diff([step_record.command.time for step_record in recording.step_records[1:]])
    assert periods.mean() == pytest.approx(expected_period, abs=0.005)
    assert (np.ptp(periods) < 1e-6) == is_steady


# The integrator's velocity lags by half a tick.
@pytest.mark.parametrize(("filter_tick", "tolerance"), [(0.005, 0.06), (0.0125, 0.065)])
def test_filter_estimates_velocity_despite_latency_and_dropouts(simulated, filter_tick, tolerance):
    game_settings = f"game={{observation=['ball_velocity'], filter_tick={filter_tick}}}"
    game, world = simulated("rig_name=standard", game_settings, "sim.tracker_dropout=0.3")
    game.reset(0)
    velocity_errors, speeds = [], []
    for step in range(40):
        observation = game.step(np.array([0.3 * np.sin(1.65 * step), 0, 0], np.float32)).observation
        recording = game.finish_episode()
        wait_time = recording.step_records[-1].time - recording.step_records[-1].joints.times[-1]
        world.hardware.clock.wait_until(world.hardware.clock.now() + wait_time)
        velocity_errors.append(np.linalg.norm(observation[:3] - world.truth.get_ball_state()[3:]))
        speeds.append(np.linalg.norm(world.truth.get_ball_state()[3:]))
    assert np.median(velocity_errors) < tolerance < np.median(speeds) / 5


def test_out_of_range_action_is_clipped_and_stored_as_sent(simulated):
    game, _ = simulated("sim.joint_play_deg=[0, 0, 0, 0, 0]")
    game.reset(0)
    step = game.step(np.array([-40, 40, 40], np.float32))
    assert step.action == pytest.approx([-1, 1, 1])
    assert np.degrees(game.finish_episode().step_records[1].command.target) == pytest.approx(
        [22, -20, 0, 10, 30], abs=0.1
    )


def test_overheating_cuts_episode_and_reset_waits_for_cooling(simulated, rng):
    game, world = simulated("game.max_steps=2000", "sim.velcro=false", "reward.steps_to_win=100")
    rollout = play_episode(game, create_random_actor(3, rng), seed=0)
    assert rollout.recording.cut
    assert not rollout.episode.terminated
    assert 75 <= world.hardware.body.status().temperatures[JOINT_NAMES[0]] < 75.2
    cut_time = world.hardware.clock.now()
    game.reset(1)
    assert world.hardware.clock.now() - cut_time > 200
    assert world.hardware.body.status().hottest[1] < 67


def test_static_tracker_target_prevents_episode(simulated):
    _, world = simulated()

    class StaticTracker:
        def read(self):
            measurements = world.hardware.tracker.read()
            noise = np.random.default_rng(len(measurements)).normal(0, 0.02, measurements.values.shape)
            return Samples(measurements.times, np.array([0.73, 0.0, 0.15]) + noise)

    with pytest.raises(EpisodeCutError, match="no ball that follows"):
        Game(attrs.evolve(world.hardware, tracker=StaticTracker()), Rules(), Stop()).reset(0)


@pytest.mark.parametrize("preset", ["default", "original"])
def test_shipped_demonstrations_end_in_win(settings_with, preset):
    rules = settings_with(f"preset={preset}").rules
    for recording in wiring.read_recordings(SHIPPED):
        episode = derive_episode(recording, rules).episode
        assert episode.terminated
        assert episode.rewards[-1] == rules.reward.win
        assert np.abs(episode.actions).max() <= 1
