"""Measures the accuracy of `calibrate` and the delay of drift detection: `python -m benchmarks.calibration`."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, Literal

import attrs
import cyclopts
import numpy as np
from scipy.spatial.transform import Rotation

from adapters.sim.teacher import SimTeacher
from adapters.sim.world import SimWorld
from application.calibration.drift import NEWEST, drifted
from application.calibration.fit import calibrate
from application.calibration.probe import probe
from application.calibration.random_rigs import sample_random_rig
from application.game.simulated import SimulatedGame
from application.record import record_demonstrations
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.stop import Stop
from domain.arrays import Floats
from domain.calibration.parameters import compute_knot_in_effector
from domain.calibration.simulation import create_sim_settings
from domain.calibration.uncertainty import compute_rest_position
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import TICK, WorldBatch
from domain.game.geometry import Geometry
from domain.game.joints import PITCH, ROLL
from domain.game.recording import Recording
from domain.game.rig import Model
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.ports import Simulator
from entrypoints import wiring
from entrypoints.jobs.session import Session

PROBE_COUNT = 2
SWING_COUNT, SWING_STEP_COUNT, SETTLING_TIME = 20, 5, 2.0  # of the prediction test; s before each swing
OBSERVER_DISPLACEMENT, DIRECTION_COUNT = 0.03, 8  # m; the directions are evenly spaced in the horizontal plane
MAX_STEPS = 6  # per episode of the drift test; about the episode length of a trained policy
BASELINE_EPISODE_COUNT = 50


def main(
    *,
    seeds: Annotated[tuple[int, ...], cyclopts.Parameter(consume_multiple=True)] = tuple(range(100, 106)),
    demonstrations: int = 10,
    drift: bool = False,
    physics: Literal["pybullet", "mujoco"] = "pybullet",
) -> None:
    """Calibrate a random rig per seed, and print errors in mm, ms, degrees, Hz and %. `drift` adds a drift test."""
    simulator: Simulator[SimSettings] = SimWorld
    if physics == "mujoco":
        from benchmarks.mujoco_rig import MujocoWorld

        simulator = MujocoWorld
    rows, detection_delays, false_alarms = [], [], 0
    for seed in seeds:
        settings = resolve(sample_random_rig(seed))
        recordings = _record_calibration_data(simulator, settings, seed, demonstrations)
        start_time = time.process_time()
        model = calibrate(recordings, settings.rig, settings.model, settings.game).model
        row = {"cpu_s": time.process_time() - start_time, **_compute_errors(model, settings)}
        rows.append(row | _compute_swing_errors(simulator, model, settings))
        print(f"seed {seed}:", _format_row(rows[-1]), flush=True)
        if not drift:
            continue

        game = attrs.evolve(settings.game, max_steps=MAX_STEPS)
        rules = attrs.evolve(settings.rules, game=game, rig=model.apply_to_rig(settings.rig), model=model)
        baseline = _play_random_episodes(simulator, settings.sim, rules, range(BASELINE_EPISODE_COUNT))
        false_alarms += sum(drifted(baseline[: last + 1], rules) for last in range(len(baseline)))
        for direction in range(DIRECTION_COUNT):
            first_seed = BASELINE_EPISODE_COUNT + NEWEST * direction
            displaced = _play_random_episodes(
                simulator, _displace_observer(settings.sim, direction), rules, range(first_seed, first_seed + NEWEST)
            )
            detection_delays.append(
                next((n for n in range(1, NEWEST + 1) if drifted([*baseline, *displaced[:n]], rules)), 0)
            )
    print("median:", _format_row({key: float(np.median([abs(row[key]) for row in rows])) for key in rows[0]}))
    print("worst: ", _format_row({key: max(abs(row[key]) for row in rows) for key in rows[0]}))
    if not drift:
        return
    missed, *by_episode = np.bincount(detection_delays, minlength=NEWEST + 1).tolist()
    print(f"displacements detected in episode 1, 2, 3: {by_episode}; missed: {missed}")
    print(f"false alarms: {false_alarms} in {BASELINE_EPISODE_COUNT * len(seeds)} episodes")


def _record_calibration_data(
    simulator: Simulator[SimSettings], settings: Settings, seed: int, demonstration_count: int
) -> list[Recording]:
    scaling, rules = ActionScaling(settings.game), settings.rules
    with closing(simulator(settings.sim, scaling.start_pose, seed)) as world:
        teacher = SimTeacher(world, settings.sim, scaling, seed)
        recordings = list(
            record_demonstrations(world.hardware, teacher, rules, demonstration_count, Session().progress, Stop())
        )
        return recordings + [probe(world.hardware, rules, Stop(), index)[0] for index in range(PROBE_COUNT)]


def _play_random_episodes(
    simulator: Simulator[SimSettings], sim: SimSettings, rules: Rules, seeds: Sequence[int]
) -> list[Recording]:
    with closing(simulator(sim, ActionScaling(rules.game).start_pose, 0)) as world:
        game = SimulatedGame(world, rules, Stop())
        actors = {seed: create_random_actor(game.action_size, np.random.default_rng(seed)) for seed in seeds}
        return [play_episode(game, actor, seed).recording for seed, actor in actors.items()]


def _displace_observer(sim: SimSettings, direction: int) -> SimSettings:
    angle = 2 * np.pi * direction / DIRECTION_COUNT
    distance, offset = (
        sim.observer_distance + OBSERVER_DISPLACEMENT * np.cos(angle),
        sim.observer_offset + OBSERVER_DISPLACEMENT * np.sin(angle),
    )
    return attrs.evolve(sim, observer_distance=distance, observer_offset=offset)


def _compute_errors(model: Model, settings: Settings) -> dict[str, float]:
    sim = settings.sim
    fitted, true = Geometry(model.apply_to_rig(settings.rig), model.range_bias), Geometry(sim, sim.range_bias)
    ball = compute_rest_position(true, ActionScaling(settings.game).start_pose)
    true_delay = np.mean(sim.command_delay) + sim.command_cycle / 2
    si_errors = {
        "string": model.string_length - sim.string_length,
        "latency": model.tracker_latency - np.mean(sim.tracker_latency),
        "delay_and_lag": model.command_delay + model.servo_lag - true_delay - sim.servo_lag,
        "knot": np.linalg.norm(compute_knot_in_effector(fitted) - compute_knot_in_effector(true)),
        "seen_ball": np.linalg.norm(fitted.from_observer(true.to_observer(ball)) - ball),
    }
    rotations = {
        "observer_turn": fitted.observer_axes.T @ true.observer_axes,
        "cup_turn": fitted.cup_in_wrist[:, :3] @ true.cup_in_wrist[:, :3].T,
    }
    degrees = {
        key: float(np.degrees(Rotation.from_matrix(rotation).magnitude())) for key, rotation in rotations.items()
    }
    play = np.subtract(model.joint_play_deg, sim.joint_play_deg)
    degrees |= {"pitch_play": play[PITCH], "roll_play": play[ROLL], "other_play": abs(play[ROLL + 1 :]).max()}
    rates = {key: getattr(model, key) - getattr(sim, key) for key in ("sway_frequency", "camera_rate")}
    percentages = {
        key: 100 * (getattr(model, key) - getattr(sim, key))
        for key in ("motor_torque", "motor_speed", "range_bias", "blur_loss", "tracker_dropout", "rocking")
    }
    return {key: 1000 * float(error) for key, error in si_errors.items()} | degrees | rates | percentages


def _compute_swing_errors(simulator: Simulator[SimSettings], model: Model, settings: Settings) -> dict[str, float]:
    """Return the median distance in mm between the true ball and the batched model's, after open-loop swings.

    The command jitter is random, so even the true parameters have an error.
    """
    scaling, game, rng = ActionScaling(settings.game), settings.game, np.random.default_rng(0)
    targets = np.tile(scaling.start_pose, (SWING_STEP_COUNT + 1, SWING_COUNT, 1))
    for step in range(SWING_STEP_COUNT):
        actions = rng.uniform(-1, 1, (SWING_COUNT, len(game.joints))).astype(np.float32)
        targets[step + 1] = scaling.compute_target(actions, targets[step])
    times = SETTLING_TIME + game.period * np.arange(SWING_STEP_COUNT + 1)
    true_positions, sim = [], attrs.evolve(settings.sim, start_swing=0.0)
    with closing(simulator(sim, scaling.start_pose, 0)) as world:
        for swing in range(SWING_COUNT):
            world.reset(swing)
            world.hardware.body.stand()
            start_time = world.hardware.clock.now()
            for send_time, target in zip(times, [*targets[1:, swing], None], strict=True):
                world.hardware.clock.wait_until(start_time + send_time)
                if target is not None:
                    world.hardware.arm.follow(np.array([game.move_time]), target[None])
            true_positions.append(world.truth.get_ball_state()[:3])

    def predict_positions(world: SimSettings) -> Floats:
        world, indices = attrs.evolve(world, start_swing=0.0, read_time=(TICK, TICK)), np.arange(SWING_COUNT)
        batch = WorldBatch(np.resize(create_world_parameters([world]), SWING_COUNT), scaling.start_pose, game.move_time)
        batch.reset_worlds(indices, indices.astype(np.uint64))
        for send_time, step_targets in zip(times, [*targets[1:], None], strict=True):
            batch.read_sensors(indices, np.full(SWING_COUNT, send_time - TICK))
            if step_targets is not None:
                batch.send_commands(indices, np.full(SWING_COUNT, send_time), step_targets)
        return batch.get_ball_states(indices)[:, :3]

    worlds = {
        "swing_fitted": create_sim_settings(model.apply_to_rig(settings.rig), model),
        "swing_uncalibrated": create_sim_settings(settings.rig, settings.model),
        "swing_true": sim,
    }
    return {
        key: 1000 * float(np.median(np.linalg.norm(predict_positions(world) - true_positions, axis=1)))
        for key, world in worlds.items()
    }


def _format_row(row: dict[str, float]) -> str:
    return "  ".join(f"{key} {value:.2f}" for key, value in row.items())


if __name__ == "__main__":
    with wiring.configure_logging():
        cyclopts.run(main)
