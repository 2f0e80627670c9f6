"""Simulates the arm under the commands of a recording."""

from collections.abc import Sequence

import attrs
import numpy as np

from domain.arrays import Floats, Indices
from domain.calibration.simulation import create_sim_settings
from domain.dynamics.kernel import Records, compile_allocating_kernel
from domain.dynamics.loads import update_loads
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.servos import ARM_STATE, JOINT_COUNT, track_reference
from domain.dynamics.worlds import TICK
from domain.game.paths import interpolate_path
from domain.game.recording import Recording
from domain.game.rig import Model, Rig
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings

PADDING = 0.7  # s before and after the encoder samples; exceeds any latency
_START_TOLERANCE = np.radians(5.0)  # a joint further from the game's start angle was recorded with other settings


@attrs.frozen(eq=False)
class ArmMotion:
    """The inputs of one simulation of the arm, with one row for each tick."""

    reference: Floats  # (T - 1, 5) rad, including the servos' offsets
    start_angles: Floats  # (5,) rad, of the links
    load_ticks: Indices  # (K + 2,) from 0 to T - 1: the ticks at which the loads are updated

    def simulate_worlds(self, worlds: Records) -> tuple[Floats, Floats]:
        """Return the link angles (W, T, 5) and the torso's lean (W, T, 2), in rad, in each of `worlds` (W,)."""
        arms = np.zeros(len(worlds), ARM_STATE)
        arms["motor_angles"] = arms["references"] = self.reference[0]
        arms["gaps"] = np.clip(self.start_angles - self.reference[0], -worlds["play"], worlds["play"])
        angles, leans = (np.empty((len(worlds), len(self.reference) + 1, width)) for width in (JOINT_COUNT, 2))
        _track_references(arms, worlds, self.reference, self.load_ticks, angles, leans)
        return angles, leans


class ArmReplay:
    """The commands and encoder samples of one recording, on a grid of ticks at `tick_times`."""

    def __init__(self, recording: Recording, game: GameSettings) -> None:
        self.joints, self._move_time = recording.joints, game.move_time
        self.tick_times: Floats = np.arange(self.joints.times[0] - PADDING, self.joints.times[-1] + PADDING, TICK)
        commands = [record.command for record in recording.step_records if record.command and record.command.sent]
        self.send_times: Floats = np.array([command.time for command in commands])  # (K,) s
        first_index = self.joints.times.searchsorted(self.send_times[0], side="right") - 1 if commands else 0
        self._start_angles, start_pose = self.joints.values[max(first_index, 0)], ActionScaling(game).start_pose
        start_pose = np.where(abs(self._start_angles - start_pose) < _START_TOLERANCE, start_pose, self._start_angles)
        self.poses: Floats = np.array([start_pose, *(command.target for command in commands)])  # (K + 1, 5) rad

    def create_motion(self, delays: Floats | float, offsets_deg: Floats | Sequence[float]) -> ArmMotion:
        """Return the motion in which each move starts `delays` (K,) s after its command. K must be positive."""
        starts = np.maximum.accumulate(self.send_times + delays)
        ends = np.minimum(starts + self._move_time, np.append(starts[1:], np.inf))
        waypoints = (self.poses + np.radians(offsets_deg)).repeat(2, axis=0)[1:-1]
        reference = interpolate_path(np.column_stack([starts, ends]).ravel(), waypoints, self.tick_times[1:])
        load_ticks = np.unique(np.r_[0, self.tick_times[1:].searchsorted(self.send_times), len(reference)])
        return ArmMotion(reference, self._start_angles, load_ticks)

    def sample_angles(self, angles: Floats) -> Floats:
        """Interpolate `angles` (..., T, 5) to (..., M, 5) at the times of the encoder samples."""
        fractions, ticks = np.modf((self.joints.times - self.tick_times[0]) / TICK)
        before, after = (angles[..., ticks.astype(int) + offset, :] for offset in (0, 1))
        return np.asarray(before + fractions[:, None] * (after - before))

    def interpolate_angles(self, simulated_angles: Floats | None) -> Floats:
        """Return the angles (T, 5) through the encoder samples, with the shape of `simulated_angles` between them."""
        joints = self.joints
        if simulated_angles is None:
            return interpolate_path(joints.times, joints.values, self.tick_times)
        residuals = joints.values - self.sample_angles(simulated_angles)
        return simulated_angles + interpolate_path(joints.times, residuals, self.tick_times)


def create_replay_world(rig: Rig, model: Model) -> Records:
    """Return the parameters (1,) for `ArmMotion.simulate_worlds`, whose reference already includes the offsets."""
    return create_world_parameters(
        [create_sim_settings(rig, attrs.evolve(model, joint_offset_deg=(0.0, 0.0, 0.0, 0.0, 0.0)))]
    )


@compile_allocating_kernel
def _track_references(
    arms: Records, worlds: Records, reference: Floats, load_ticks: Indices, angles: Floats, leans: Floats
) -> None:
    pose = np.empty(JOINT_COUNT)
    for index in range(len(worlds)):
        for step in range(len(load_ticks) - 1):
            start, end = load_ticks[step], load_ticks[step + 1]
            for joint in range(JOINT_COUNT):
                pose[joint] = (reference[start, joint] + reference[end - 1, joint]) / 2
            update_loads(arms[index], worlds[index], pose)
            step_angles, step_leans = track_reference(arms[index], worlds[index], reference[start:end], 1.0, TICK)
            for tick in range(end - start + 1):
                for joint in range(JOINT_COUNT):
                    angles[index, start + tick, joint] = step_angles[tick, joint]
                for axis in range(2):
                    leans[index, start + tick, axis] = step_leans[tick, axis]
