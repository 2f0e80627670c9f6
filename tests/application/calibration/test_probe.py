from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from adapters.storage.episode_files import EpisodeFile, read_recordings
from application.calibration.probe import probe
from application.calibration.probe_recording import ProbeCounts, record_probes
from application.settings.layers import resolve
from application.stop import Stop
from domain.calibration.probing import plan_probe_targets
from domain.errors import InputError, OverheatedError
from domain.game.derivation import derive_episode
from domain.game.geometry import Geometry
from domain.game.safety import BodyStatus
from domain.game.scaling import ActionScaling
from tests.support.experiments import NULL_PROGRESS


@pytest.mark.parametrize(
    "layer",
    [
        {},
        {"preset": "original"},
        {"game": {"period": 0.45, "max_steps": 20}},
        {"game": {"joints": ["RShoulderRoll"], "arm": {"RShoulderRoll": {"step_deg": 2.0, "range_deg": [0.0, 9.0]}}}},
    ],
)
def test_probe_targets_respect_joint_and_step_limits(layer):
    rules = resolve(layer).rules
    scaling, targets = ActionScaling(rules.game), plan_probe_targets(rules, np.random.default_rng(0))
    assert len(targets) <= rules.game.max_steps
    assert np.all((scaling.lowest <= targets) & (targets <= scaling.highest))
    assert np.all(np.abs(np.diff(targets, axis=0, prepend=scaling.start_pose[None])) <= scaling.largest_step)
    assert set(np.flatnonzero(np.ptp(targets, axis=0))) == set(scaling.in_play)


def test_swing_angle_is_bounded_before_large_steps(simulated_rig):
    with simulated_rig.open_world() as world:
        frames = []
        world.set_frame_callback(30, frames.append)
        probe(world.hardware, simulated_rig.settings.rules, Stop(), 0)
    geometry = Geometry(simulated_rig.settings.sim)
    depths = [frame.string[0, 2] - frame.string[-1, 2] for frame in frames[: -30 * 4 - 15]]
    assert 10 < np.degrees(np.arccos(min(depths) / geometry.rig.tether_length)) < 50


@pytest.mark.parametrize("name", ["probe.csv", "probe.pkl"])
def test_probe_is_stored_as_played_episode(simulated_rig, probes, tmp_path, name):
    EpisodeFile(tmp_path / name).append_episode(probes[0])
    (stored,) = read_recordings(tmp_path / name)
    assert (stored.notes["probe"], stored.success, stored.played) == (1, False, True)
    assert np.array_equal(stored.ball_measurements.values, probes[0].ball_measurements.values)
    derived = derive_episode(stored, simulated_rig.settings.rules)
    assert (len(derived.episode), derived.clipped_steps) == (56, 0)


def test_overheating_cuts_probe_and_keeps_completed_steps(simulated_rig):
    with simulated_rig.open_world() as world:
        hardware = world.hardware
        hardware.body.status = lambda: BodyStatus({"RShoulderPitch": 80.0 if hardware.clock.now() > 10 else 30.0})
        recording, cause = probe(hardware, simulated_rig.settings.rules, Stop(), 0)
    assert recording.cut
    assert isinstance(cause, OverheatedError)
    assert 5 < len(recording.step_records) < 40


def test_probe_sends_no_command_after_stall(simulated_rig):
    with simulated_rig.open_world() as world:
        clock, tracker = world.hardware.clock, world.hardware.tracker
        read = tracker.read
        tracker.read = lambda: (clock.wait_until(clock.now() + 6 * (clock.now() > 10)), read())[1]
        recording, _ = probe(world.hardware, simulated_rig.settings.rules, Stop(), 0)
    assert recording.cut
    assert np.diff([step_record.command.time for step_record in recording.step_records[1:]]).max() < 0.3


def test_probe_skips_late_targets(simulated_rig):
    with simulated_rig.open_world() as world:
        clock, arm, body, sent = world.hardware.clock, world.hardware.arm, world.hardware.body, []
        status, follow = body.status, arm.follow
        body.status = lambda: (clock.wait_until(clock.now() + 0.2 * (len(sent) > 0)), status())[1]
        arm.follow = lambda times, angles: (times[-1] < 0.2 and sent.append(angles), follow(times, angles))
        recording, _ = probe(world.hardware, simulated_rig.settings.rules, Stop(), 0)
    assert (len(sent), len(recording.step_records)) == (1, 57)


def run_probe_command(simulated_rig, stored, episode_count, max_time=np.inf):
    @contextmanager
    def open_hardware(_settings, _stop):
        with simulated_rig.open_world() as world:
            clock = world.hardware.clock
            world.hardware.body.status = lambda: BodyStatus({"RShoulderPitch": 30 + 50 * (clock.now() > max_time)})
            yield world.hardware, world

    backend = SimpleNamespace(get_task_space=lambda: None, get_origin=lambda: "simulated", open_hardware=open_hardware)
    sink = nullcontext(SimpleNamespace(recordings=stored, append_episode=stored.append))
    return record_probes(simulated_rig.settings, backend, episode_count, lambda _origin: sink, NULL_PROGRESS, Stop())


def test_repeated_command_appends_probe_with_other_targets(simulated_rig):
    stored = []
    assert [run_probe_command(simulated_rig, stored, 1) for _ in range(2)] == [ProbeCounts(1, 1), ProbeCounts(1, 2)]
    assert not np.allclose(*(recording.step_records[-1].command.target for recording in stored))


def test_cut_probe_is_stored_and_ends_command(simulated_rig):
    stored = []
    with pytest.raises(OverheatedError, match="Probes in the file: 1"):
        run_probe_command(simulated_rig, stored, 2, max_time=10)
    assert [recording.cut for recording in stored] == [True]


def test_probes_are_not_appended_to_demonstrations(simulated_rig, demonstrations):
    with pytest.raises(InputError, match="other episodes than probes"):
        run_probe_command(simulated_rig, list(demonstrations), 1)
