import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from adapters.storage.episode_files import EpisodeFile, read_episodes, read_recordings, write_episodes
from adapters.storage.run_directory import RunDirectory
from application.settings.schema import Settings
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory


def create_trajectory(numbers, **fields):
    """Split `numbers` (T + 1, 6) into three observations, two actions and a reward per step."""
    fields = {"terminated": False, "truncated": True, **fields}
    return GymTrajectory(numbers[:, :3], numbers[1:, 3:5], numbers[1:, 5], **fields)


@pytest.fixture
def trajectories(rng):
    return [create_trajectory(rng.standard_normal((4, 6), np.float32)) for _ in range(3)]


def assert_episodes_equal(actual, expected):
    np.testing.assert_equal(
        [attrs.asdict(episode) for episode in actual], [attrs.asdict(episode) for episode in expected]
    )
    assert {episode.observations.dtype for episode in actual} <= {np.dtype(np.float32)}


@pytest.mark.parametrize("name", ["demos.csv", "demos.pkl"])
@given(
    numbers=arrays(np.float32, (3, 6), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)),
    flags=st.fixed_dictionaries(dict.fromkeys(["terminated", "truncated", "success", "cut"], st.booleans())),
)
def test_round_trip_is_exact(tmp_path_factory, name, numbers, flags):
    (path := tmp_path_factory.getbasetemp() / f"round-trip-{name}").unlink(missing_ok=True)
    stored = create_trajectory(numbers, notes={"x": 1 / 3}, task="A-v1", **flags)
    EpisodeFile(path).append_episode(stored)
    EpisodeFile(path).append_episode(stored)
    assert_episodes_equal(read_episodes(path), [stored, stored])


def test_semicolon_and_decimal_comma_dialect_is_parsed(tmp_path, trajectories):
    write_episodes(path := tmp_path / "demos.csv", trajectories)
    path.write_text("\ufeffPendel\n\n" + path.read_text().replace(",", ";").replace(".", ",").upper())
    assert_episodes_equal(read_episodes(path), trajectories)


def test_invalid_cell_error_names_its_location(tmp_path, trajectories):
    write_episodes(path := tmp_path / "demos.csv", trajectories)
    path.write_text(path.read_text().replace(f"{trajectories[1].actions[2, 1]:.9g}", "nan"))
    with pytest.raises(InputError, match=r"demos\.csv, line 10 \(episode 2, step 2, column action_1\)"):
        read_episodes(path)


def test_mismatched_episode_type_or_width_is_rejected(tmp_path, trajectories):
    write_episodes(path := tmp_path / "demos.csv", trajectories)
    with pytest.raises(InputError, match="another task"):
        EpisodeFile(path).append_episode(attrs.evolve(trajectories[0], actions=trajectories[0].actions[:, :1]))
    with pytest.raises(InputError, match="Gymnasium task"):
        read_recordings(path)


def test_append_restores_a_missing_final_line_break(tmp_path, trajectories):
    write_episodes(path := tmp_path / "demos.csv", trajectories[:2])
    path.write_text(path.read_text().rstrip())
    EpisodeFile(path).append_episode(trajectories[2])
    assert_episodes_equal(read_episodes(path), trajectories)


def test_truncated_run_file_keeps_complete_episodes(tmp_path, trajectories):
    run, path, end_offsets = RunDirectory(tmp_path, Settings()), tmp_path / "experience.csv", []
    for index, stored in enumerate(trajectories[:2], 1):
        run.append_recording(index, stored)
        end_offsets.append(path.stat().st_size)
    content = path.read_bytes()
    assert_episodes_equal(run.truncate_tables(1, 0), trajectories[1:2])
    for length in [*range(0, len(content), 13), end_offsets[0], end_offsets[1] - 1]:
        path.write_bytes(content[:length])
        complete_count = len(run.truncate_tables(0, 0))
        run.append_recording(complete_count + 1, trajectories[2])
        assert_episodes_equal(run.truncate_tables(0, 0), [*trajectories[: length >= end_offsets[0]], trajectories[2]])


def test_append_to_truncated_file_preserves_unfinished_rows(tmp_path, trajectories):
    write_episodes(path := tmp_path / "demos.csv", trajectories[:1])
    first_size = path.stat().st_size
    write_episodes(path, trajectories[:2])
    content, tail_path = path.read_bytes(), tmp_path / "demos.csv.unfinished"
    for length in [*range(0, len(content) - 1, 13), first_size - 1, first_size]:
        path.write_bytes(content[:length])
        tail_path.unlink(missing_ok=True)
        EpisodeFile(path).append_episode(trajectories[2])
        assert_episodes_equal(read_episodes(path), [*trajectories[: length >= first_size - 1], trajectories[2]])
        if length > first_size:
            assert tail_path.read_bytes() == content[first_size:length] + b"\n"
