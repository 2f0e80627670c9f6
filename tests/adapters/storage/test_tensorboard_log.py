"""Event files are checked with TensorBoard's own readers."""

import itertools
import os
import sys

import attrs
import pytest

from adapters.storage.run_directory import RunDirectory, create_run, open_run
from adapters.storage.scalar_series import ScalarAggregator
from domain.reports import EpisodeRow, UpdateRow

pytest.importorskip("tensorboard")

ROWS = [
    EpisodeRow(number, kind, 5, float(number), number % 2 == 0, total_steps, 2 * total_steps, float(number))
    for number, (kind, total_steps) in enumerate(
        [("train", 5), ("train", 10), ("test", 10), ("test", 10), ("cut", 15), ("train", 20), ("test", 20)], 1
    )
]


@pytest.fixture
def run_path(tmp_path, settings_with):
    with create_run(tmp_path, settings_with("rehearsal.enabled=false")) as run:
        run.save_settings(run.settings, "0", "simulated")
    return tmp_path


def read_scalars(path):
    """Return the (step, value) pairs of each tag. Purging is off, so duplicates would show."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    reader = EventAccumulator(str(path), purge_orphaned_data=False).Reload()
    return {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}


def continue_run(run, episode_count, rows):
    run.truncate_tables(episode_count, 0)
    for row in rows:
        run.append_episode(row)
    run.append_updates(UpdateRow(100, 0.5, -1.0, 8.0))


@pytest.mark.parametrize("interruption", [None, "stop", "kill"])
def test_resumed_run_has_each_step_once(run_path, interruption):
    if interruption:
        with open_run(run_path) as run:
            # A killed process never closes its run, and can leave half a record.
            continue_run(run if interruption == "stop" else RunDirectory(run_path, run.settings), 0, ROWS[:6])
        (event_file,) = run_path.glob("events.*")
        os.truncate(event_file, event_file.stat().st_size - 3 * (interruption == "kill"))
    with open_run(run_path) as run:
        continue_run(run, *((3, ROWS[3:]) if interruption else (0, ROWS)))
    scalars = read_scalars(run_path)
    assert scalars["train/return"] == [(5, 1), (10, 2), (20, 6)]
    assert scalars["test/success_rate"] == [(10, 0.5), (20, 0)]
    assert scalars["learner/critic_loss"] == [(100, 0.5)]


def test_running_reader_discards_the_steps_that_a_resume_repeats(run_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    reader = EventAccumulator(str(run_path))
    for episode_count in (0, 1):
        with open_run(run_path) as run:
            continue_run(run, episode_count, ROWS[episode_count : 2 + 5 * episode_count])
        reader.Reload()
    assert [event.step for event in reader.Tensors("train/return")] == [5, 10, 20]


def test_rehearsal_separates_robot_trials_from_practice(tmp_path, settings_with):
    with create_run(tmp_path, settings_with("rehearsal.enabled=true")) as run:
        run.truncate_practice_table(0)
        run.truncate_tables(0, 0)
        run.append_episode(attrs.evolve(ROWS[0], kind="probe"))
        run.append_practice(ROWS[0])
        run.append_episode(attrs.evolve(ROWS[1], kind="test"))
        assert read_scalars(tmp_path)["robot/success_rate"] == [(2, 1)]  # before the run is closed
    assert read_scalars(tmp_path)["train/return"] == [(5, 1)]


def test_long_run_is_downsampled_without_dropping_a_row():
    aggregator = ScalarAggregator()
    rows = (EpisodeRow(number, "train", 1, number, False, number, 0, 0.0) for number in range(1, 20_001))
    points = [point for row in rows for point in aggregator.add_row(row)] + aggregator.pop_remaining_points()
    steps = [0, *(point.step for point in points)]
    assert (len(points) < 3000, steps[-1]) == (True, 20_000)
    expected_means = [(previous + 1 + step) / 2 for previous, step in itertools.pairwise(steps)]
    assert [point.scalars["train/return"] for point in points] == expected_means


@pytest.mark.parametrize("module", ["tensorboard", "tensorboard.summary.writer.record_writer"])
def test_missing_or_broken_tensorboard_leaves_the_run_intact(run_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with open_run(run_path) as run:
        continue_run(run, 0, ROWS)
        assert run.episodes.read_rows() == ROWS
    assert not list(run_path.glob("events.*"))
