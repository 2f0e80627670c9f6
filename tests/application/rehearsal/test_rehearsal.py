"""Small rehearsals with the simulator, the calibrator and a run directory."""

import json
from contextlib import contextmanager
from functools import partial

import attrs
import numpy as np
import pytest

from adapters.storage import tensor_file
from domain.errors import EpisodeCutError, StoppedError
from entrypoints import wiring
from entrypoints.jobs import training
from entrypoints.jobs.session import Session
from tests.support.training_fakes import StopTrigger, skip_report

SMALL = (
    "preset=rehearse",
    "rehearsal={probes=1, head_start=false, worlds=2, further_steps=30, tries=2}",
    "training={episodes=5, steps=60, random_steps=20, pretraining_updates=16, test_every=2, test_episodes=2}",
    "training={teacher_demos=0, practice_worlds=2, updates_per_step=0.6, planned_openings=0, film=false}",
    "learner={hidden=[16,16], batch_size=16}",
    "replay.capacity=2000",
    "game.max_steps=15",
)
train, resume = (partial(function, report_writer=skip_report) for function in (training.train, training.resume))


def read_deterministic_contents(run):
    checkpoint = tensor_file.load_state(run / "checkpoint.pt", "checkpoint")
    del checkpoint["file_tails"], checkpoint["rehearsal"]["seconds"], checkpoint["training"]["tally"]["seconds"]
    del checkpoint["training"]["tally"]["conditions"]  # of a randomized world
    tables = {
        name: [line.rpartition(",")[0] for line in (run / name).read_text().splitlines()]  # without `seconds`
        for name in ("episodes.csv", "practice.csv")
    }
    return {"checkpoint": checkpoint, "experience": (run / "experience.csv").read_text(), **tables}


def read_episode_kinds(run):
    return [row.kind for row in wiring.open_archive(run).read_history().episodes]


def create_stopping_session(task, call_count):
    trigger = StopTrigger(task, call_count)
    return Session(trigger, trigger.stop)


def test_rehearsal_identifies_string_length_and_resumes_exactly_from_every_stage(settings_with, tmp_path):
    settings, interrupted_run = settings_with(*SMALL, "sim.string_length=0.185"), tmp_path / "interrupted"
    output = training.train(settings, tmp_path / "reference")
    assert output.result.episodes == 5
    assert read_episode_kinds(output.run) == ["probe", "test", "test", "test", "test"]
    assert output.result.steps > 60  # the misses triggered a second practice stage
    _, fitted_settings = wiring.load_policy(output.run)
    assert fitted_settings.rig.string_length == 0.16
    assert fitted_settings.rules.rig.string_length == pytest.approx(0.185, abs=0.003)

    with pytest.raises(StoppedError):
        train(settings, interrupted_run, create_stopping_session("Robot episodes", 1))
    for stop_point in [("Training", 3), ("Robot episodes", 1), ("Calibrating", 2), ("Training", 1)]:
        with pytest.raises(StoppedError):
            resume(interrupted_run, session=create_stopping_session(*stop_point))
    resume(interrupted_run)
    np.testing.assert_equal(read_deterministic_contents(interrupted_run), read_deterministic_contents(output.run))


def test_observer_displacement_is_detected_and_refitted(settings_with, tmp_path):
    offsets = iter([0.0])

    def open_displaced_hardware(settings, stop):
        sim = attrs.evolve(settings.sim, observer_offset=next(offsets, 0.03))
        return wiring.hardware(attrs.evolve(settings, sim=sim), stop)

    settings = settings_with(*SMALL, "training.episodes=3")
    run = train(settings, tmp_path / "run", open_hardware=open_displaced_hardware).run
    events = [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
    assert read_episode_kinds(run) == ["probe", "test", "probe"]
    assert [event["moves_of_the_rig"] for event in events if event["event"] == "calibrated"] == [0, 1]


def test_blocked_joint_in_probe_ends_rehearsal(settings_with, tmp_path):
    @contextmanager
    def open_blocking_hardware(settings, stop):
        with wiring.hardware(settings, stop) as (hardware, world):
            get_status, follow, durations = hardware.body.status, hardware.arm.follow, []

            def record_move(times, angles):
                durations.append(times[-1])
                follow(times, angles)

            def get_blocked_status():
                is_third_step = durations.count(settings.game.move_time) == 3
                return attrs.evolve(get_status(), blocked="RShoulderRoll" if is_third_step else None)

            hardware.arm.follow, hardware.body.status = record_move, get_blocked_status
            yield hardware, world

    with pytest.raises(EpisodeCutError, match="RShoulderRoll"):
        train(settings_with(*SMALL), tmp_path / "run", open_hardware=open_blocking_hardware)
    assert [recording.cut for recording in wiring.read_recordings(tmp_path / "run/experience.csv")] == [True]
