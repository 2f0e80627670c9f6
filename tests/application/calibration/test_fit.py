import attrs
import numpy as np
import pytest

from application.calibration.changes import find_changes
from application.calibration.drift import drifted
from application.calibration.practice import practice_world
from application.settings.layers import resolve
from domain.calibration.catches import compute_gaps, find_catch
from domain.calibration.episode import CalibrationEpisode, Hypothesis
from domain.calibration.parameters import CUP_BASE, compute_knot_in_effector, to_vector
from domain.calibration.uncertainty import compute_rest_position
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.joints import ARM, PITCH
from domain.game.recording import Samples
from domain.game.rig import Model, Rig, Uncertainty
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings
from tests.support.calibration import SimulatedRig, get_short_string_probe

START_POSE = ActionScaling(GameSettings()).start_pose


def compute_position_error(model, truth):
    """Return the error in m of the resting ball's position when `model` is assumed instead of the world `truth`."""
    true, assumed = Geometry(truth, truth.range_bias), Geometry(model.apply_to_rig(Rig()), model.range_bias)
    ball = compute_rest_position(true, START_POSE)
    return np.linalg.norm(assumed.from_observer(true.to_observer(ball)) - ball)


def transform_measurements(recording, change):
    step_records = [
        attrs.evolve(step_record, ball_measurements=change(step_record.ball_measurements))
        for step_record in recording.step_records
    ]
    return attrs.evolve(recording, step_records=tuple(step_records))


@pytest.fixture(scope="module")
def baseline_episodes(simulated_rig, fitted_rules):
    return simulated_rig.play_random_episodes(fitted_rules, range(3))


def test_fit_recovers_geometry(simulated_rig, calibration):
    rig, sim = calibration.model.apply_to_rig(Rig()), simulated_rig.settings.sim
    assert rig.string_length == pytest.approx(0.185, abs=0.003)
    assert compute_knot_in_effector(Geometry(rig)) == pytest.approx(compute_knot_in_effector(Geometry(sim)), abs=0.003)
    assert calibration.model.observer_turn_deg == pytest.approx((3, -2, 2), abs=1.5)
    assert compute_position_error(calibration.model, sim) < 0.005 < 0.03 < compute_position_error(Model(), sim)
    assert calibration.unexplained == ()


@pytest.mark.parametrize(
    ("key", "expected", "tolerance"),
    [
        ("tracker_latency", 0.095, 0.005),
        ("tracker_jitter", 0.05 / 12**0.5, 0.003),
        ("tracker_noise", (0.015, 0.005, 0.003), 0.0015),
        ("tracker_dropout", 0.1, 0.04),
        ("sensor_rate", 30, 0.3),
        ("drag", 0.15, 0.05),
        ("command_delay", 0.035 + 0.02 / 2, 0.004),  # with the wait for the motion cycle
        ("command_jitter", np.hypot(0.03, 0.02) / 12**0.5, 0.002),
        ("joint_play_deg", (0.5, 1.6, 0.7, 0.4, 1.5), 0.25),
        ("camera_rate", 24, 0.1),
        ("range_bias", 0.04, 0.015),
        ("blur_loss", 0.4, 0.15),
        ("rocking_chance", 1, 0.05),
        ("rocking", 1, 0.15),
        ("servo_lag", 0.02, 0.004),
        ("read_time", (0.02, 0.05), 0.005),
    ],
)
def test_fit_recovers_timing_and_noise(calibration, key, expected, tolerance):
    assert getattr(calibration.model, key) == pytest.approx(expected, abs=tolerance)
    assert key not in calibration.unsettled


def test_command_timing_is_unsettled_with_demonstrations_only(simulated_rig, demonstrations):
    fit = simulated_rig.calibrate(demonstrations)
    assert {"command_delay", "servo_lag", "joint_play_deg", "motor_torque"} <= set(fit.unsettled)
    assert fit.model.command_delay == Model().command_delay
    assert abs(fit.model.string_length - 0.185) < 3 * fit.model.uncertainty.string_length < 0.015


def test_fit_detects_rig_without_rocking_or_play():
    ideal_rig = SimulatedRig(rocking=0, joint_play_deg=[0] * 5, string_length=0.155)
    model = ideal_rig.calibrate(ideal_rig.record_probes(2)).model
    assert model.rocking_chance < 0.1
    assert model.string_length == pytest.approx(0.155, abs=0.0015)
    assert max(model.joint_play_deg[1:]) < 0.1
    assert model.joint_play_deg[0] + model.joint_offset_deg[0] == pytest.approx(0, abs=0.05)


def test_fit_identifies_strong_sway_and_weak_motors():
    swaying_rig = SimulatedRig(sway_frequency=2.4, sway_inertia=0.15, servo_lag=0)  # a lag keeps the motors unsaturated
    fit = swaying_rig.calibrate(swaying_rig.record_probes(2))
    assert (fit.model.sway_frequency, fit.model.sway_inertia) == pytest.approx((2.4, 0.15), abs=0.1)
    load = 2.5 / ARM[PITCH].no_load_speed  # the motor curve is identified at the speed where it limits the torque
    assert fit.model.motor_torque * (1 - load / fit.model.motor_speed) == pytest.approx(
        0.8 * (1 - load / 0.85), rel=0.04
    )
    assert not {"sway_frequency", "motor_torque", "motor_speed"} & set(fit.unsettled)


@pytest.mark.parametrize(("probability", "min_count", "max_count"), [(0.05, 0, 0), (0.5, 12, 28), (0.95, 40, 40)])
def test_rocking_fraction_of_sampled_worlds_follows_probability(rng, probability, min_count, max_count):
    worlds = [practice_world(Rig(), Model(rocking_chance=probability), rng) for _ in range(40)]
    assert min_count <= sum(world.rocking > 0 for world in worlds) <= max_count


def test_fit_is_deterministic(simulated_rig, demonstrations, probes, calibration):
    assert simulated_rig.calibrate([*demonstrations, *probes]) == calibration


def test_fit_converges_from_distant_initial_estimate():
    distant_rig = SimulatedRig(
        string_length=0.1, tracker_latency=[0.25, 0.29], command_delay=[0.15, 0.17], observer_offset=0.2
    )
    model = distant_rig.calibrate(distant_rig.record_probes(2)).model
    assert model.string_length == pytest.approx(0.1, abs=0.003)
    assert model.tracker_latency == pytest.approx(0.27, abs=0.01)
    assert model.command_delay + model.servo_lag == pytest.approx(0.19, abs=0.005)


def test_fit_reports_false_detections_and_worn_joint_and_tolerates_encoder_offsets(simulated_rig, probes, calibration):
    rng, offsets = np.random.default_rng(0), (1.0, -1.5, 0.0, 1.0, 2.0)

    def corrupt_samples(step_record):
        balls, joints = step_record.ball_measurements, step_record.joints
        false_offsets = (rng.random((len(balls), 1)) < 0.08) * rng.normal(0, 0.3, balls.values.shape)
        command, wrist_error = step_record.command, np.radians(rng.normal(0, (0, 0, 0, 0, 4)))
        return attrs.evolve(
            step_record,
            ball_measurements=Samples(balls.times, balls.values + false_offsets),
            joints=Samples(joints.times, joints.values + np.radians(offsets)),
            command=command and attrs.evolve(command, target=command.target + wrist_error),
        )

    fit = simulated_rig.calibrate(
        [attrs.evolve(probe, step_records=tuple(map(corrupt_samples, probe.step_records))) for probe in probes]
    )
    assert fit.model.string_length == pytest.approx(0.185, abs=0.003)
    assert fit.model.tracker_noise == pytest.approx((0.015, 0.005, 0.003), abs=0.0015)
    assert fit.model.joint_offset_deg[0] + fit.model.joint_play_deg[0] == pytest.approx(1.0 + 0.5, abs=0.1)
    assert (fit.model.joint_offset_deg[1], fit.model.joint_play_deg[1]) == pytest.approx((-1.5, 1.6), abs=0.2)
    assert fit.unexplained[0].startswith("RWristYaw deviates")
    assert "rejected as false detections" in fit.unexplained[1]
    assert fit.model.uncertainty.joint_play_deg[4] > 1 > calibration.model.uncertainty.joint_play_deg[4]


@pytest.mark.parametrize(
    "change",
    [
        lambda ball_measurements: ball_measurements.select_interval(0, 0),
        lambda ball_measurements: Samples(
            ball_measurements.times, np.random.default_rng(0).random(ball_measurements.values.shape)
        ),
        lambda ball_measurements: Samples(
            ball_measurements.times, 0.3 + 0.004 * np.sin(1e4 * ball_measurements.values)
        ),
    ],
    ids=["blind", "scattered", "motionless"],
)
def test_fit_rejects_measurements_unrelated_to_ball(simulated_rig, probes, change):
    with pytest.raises(InputError, match="ball measurements"):
        simulated_rig.calibrate([transform_measurements(probes[0], change)])


def test_catch_residuals_increase_with_mount_error(simulated_rig, demonstrations):
    sim, game = simulated_rig.settings.sim, simulated_rig.settings.game
    model = Model(tracker_latency=0.095, range_bias=sim.range_bias)
    rows = np.tile(to_vector(sim, model), (2, 1))
    rows[1, CUP_BASE] += (0, 0, 0.03)
    hypothesis, true_hypothesis = Hypothesis(rows, sim, model), Hypothesis(rows[:1], sim, model)
    episodes = [CalibrationEpisode(recording, sim, model, game) for recording in demonstrations]
    catches = [find_catch(episode, episode.filter_measurements(true_hypothesis), hypothesis) for episode in episodes]
    true_gaps, wrong_gaps = np.abs([compute_gaps(catch, hypothesis) for catch in catches if catch]).T
    assert len(true_gaps) >= 2
    assert true_gaps.max() < 3 < wrong_gaps.max()


@pytest.mark.parametrize(
    "change",
    [{"observer_distance": 1.05}, {"observer_offset": -0.045}, {"observer_yaw_deg": 5.0}, {"string_length": 0.205}],
)
def test_drift_is_detected_within_three_episodes(baseline_episodes, fitted_rules, change):
    before, after = baseline_episodes, SimulatedRig(**change).play_random_episodes(fitted_rules, range(3, 6))
    assert not drifted(before, fitted_rules)
    assert drifted([*before, *after], fitted_rules)


def test_no_drift_is_reported_without_measurements(fitted_rules, probes):
    assert not drifted([], fitted_rules)
    assert not drifted(
        [transform_measurements(probes[0], lambda ball_measurements: ball_measurements.select_interval(0, 0))],
        fitted_rules,
    )


def test_geometry_is_fitted_per_segment(simulated_rig, fitted_rules, probes):
    displaced_rig = SimulatedRig(observer_offset=0.015)
    recordings = [*probes, *displaced_rig.play_random_episodes(fitted_rules, range(3), max_steps=12)]
    assert find_changes(recordings, fitted_rules) == [2]
    fit = simulated_rig.calibrate(recordings, changes=[2])
    for model, truth in zip(fit.models, [simulated_rig] * 2 + [displaced_rig] * 3, strict=True):
        assert compute_position_error(model, truth.settings.sim) < 0.01
        assert model.string_length == fit.model.string_length


def test_applying_model_to_rig_is_idempotent(calibration):
    rig = Rig(cup_height=0.12)
    assert Model().apply_to_rig(rig) == rig
    fitted = calibration.model.apply_to_rig(rig)
    assert fitted == calibration.model.apply_to_rig(fitted) != rig
    assert fitted.cup_height == 0.12


@pytest.mark.parametrize(
    "table", [{"cup_base": [0.1]}, {"observer_position": [0.0, 0, 0]}, {"string_length": 0.01}, {"cup_axis": [0, 0, 0]}]
)
def test_invalid_model_raises_input_error(table):
    with pytest.raises(InputError, match=f"model.{next(iter(table))}"):
        resolve({"model": table})


def test_sampled_worlds_follow_model_uncertainty(calibration):
    rng = np.random.default_rng(0)
    model = attrs.evolve(calibration.model, uncertainty=Uncertainty(string_length=0.01, observer_turn_deg=(3, 3, 3)))
    worlds = [practice_world(Rig(), model, rng) for _ in range(150)]
    strings, latencies = [world.string_length for world in worlds], [world.tracker_latency for world in worlds]
    assert (np.mean(strings), np.std(strings)) == pytest.approx((model.string_length, 0.01), abs=0.002)
    assert np.mean(latencies, axis=0) == pytest.approx((0.07, 0.12), abs=0.008)
    assert np.std([world.observer_yaw_deg for world in worlds]) > 2
    assert max(compute_position_error(model, world) for world in worlds) < 0.015
    assert np.ptp([world.restitution for world in worlds]) > 0.3


def test_sampled_worlds_vary_every_fitted_value_and_keep_disabled_effects_disabled(rng):
    worlds = [practice_world(Rig(), Model(), rng) for _ in range(10)]
    for key in (
        "joint_play_deg",
        "motor_torque",
        "sway_frequency",
        "sway_inertia",
        "range_bias",
        "rocking",
        "blur_loss",
    ):
        assert len({getattr(world, key) for world in worlds}) > 1
    world = practice_world(Rig(), resolve({"rig_name": "standard"}).model, rng)
    assert (max(world.joint_play_deg), world.motor_torque, world.sway_frequency, world.camera_rate) == (0, 0, 0, 0)


def test_sampled_worlds_stay_near_measured_rig_without_fit():
    worlds = [practice_world(Rig(string_length=0.2), Model(), np.random.default_rng(seed)) for seed in range(30)]
    assert 0 < max(abs(world.string_length - 0.2) for world in worlds) < 0.005


def test_recordings_of_different_string_lengths_get_separate_models(simulated_rig, probes):
    fit = simulated_rig.calibrate([probes[0], get_short_string_probe()])
    assert [model.string_length for model in fit.models] == pytest.approx([0.185, 0.165], abs=0.003)
