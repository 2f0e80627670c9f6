"""Fuzz tests: reading a corrupted file either succeeds or raises InputError."""

import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from adapters.storage.episode_files import read_recordings, write_episodes
from adapters.storage.settings_file import read_table
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.studies.plan import plan_study
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory
from entrypoints.jobs.inspecting import inspect_file
from entrypoints.jobs.recording import SHIPPED

STUDIES = Path(__file__).parents[3] / "studies"
TRIAL_COUNT = 60
TOKENS = [b"", b"nan", b"inf", b"-1", b"0", b"1e999", b"9" * 400, b'"', b",", b";", b"\n", b"\0", b"\xff", b"r", b"[]"]
TOKENS += [b"{}", b"true", b'"x"', b"[[1]]", b"start", b"end", b"step", b"note", b".", b"=", b"1979-05-27"]
SETTINGS = b"""preset = "original"
rig_name = "easy"
seed = 3
[run]
format = 1
[learner]
hidden = [32, 32]
discount = 0.9
[game.arm.RWristYaw]
range_deg = [-30, 90]
[sim]
tracker_latency = [0.05, 0.1]
"""


def corrupt_bytes(content, rng):
    """Truncate `content`, flip a bit, swap two lines, or substitute a token for some bytes or for a value."""
    offset, token = rng.integers(len(content)), TOKENS[rng.integers(len(TOKENS))]
    match rng.integers(5):
        case 0:
            return content[:offset]
        case 1:
            return content[:offset] + bytes([content[offset] ^ 1 << rng.integers(8)]) + content[offset + 1 :]
        case 2:
            lines = content.split(b"\n")
            first, second = rng.integers(len(lines), size=2)
            lines[first], lines[second] = lines[second], lines[first]
            return b"\n".join(lines)
        case 3:
            return content[:offset] + token + content[offset + rng.integers(4) :]
    delimiter = b"= " if b"= " in content else b","
    before, _, after = content[offset:].partition(delimiter)
    return (
        content[:offset] + before + delimiter + token + after[after.find(b"\n" if delimiter == b"= " else delimiter) :]
    )


def write_sample(path, rng):
    numbers = rng.standard_normal((4, 5), np.float32)
    observations, actions, rewards = numbers[:, :3], numbers[1:, 3:4], numbers[1:, 4]
    match path.name:
        case "game.csv" | "game.pkl":
            write_episodes(path, [min(read_recordings(SHIPPED), key=lambda recording: len(recording.joints))])
        case "task.csv" | "task.pkl":
            write_episodes(
                path, [GymTrajectory(observations, actions, rewards, True, False, notes={"x": 1}, task="A-v1")] * 2
            )
        case "steps.pkl":
            path.write_bytes(
                pickle.dumps(list(zip(observations, actions, rewards, observations[1:], [0, 0, 1], strict=False)))
            )
        case "arrays.pkl":
            path.write_bytes(
                pickle.dumps({"obs": observations, "acts": actions, "rews": rewards, "indices": np.array([], int)})
            )
        case "arrays.npz":
            np.savez(path, obs=observations[1:], actions=actions, rewards=rewards, episode_starts=[1, 0, 1])
        case "settings.toml":
            path.write_bytes(SETTINGS)
        case "study.toml":
            path.write_bytes(
                (STUDIES / "figure-6-11.toml").read_bytes() + b'[[variant]]\nname = "a"\ndemos.first = 3\n'
            )


READERS = {
    "settings.toml": lambda path: resolve(read_table(path)),
    "study.toml": lambda path: plan_study(read_table(path)),
}


@pytest.mark.parametrize(
    "name", ["game.csv", "game.pkl", "task.csv", "task.pkl", "steps.pkl", "arrays.pkl", "arrays.npz", *READERS]
)
def test_corrupted_file_parses_or_raises_input_error(tmp_path, rng, name):
    write_sample(path := tmp_path / name, rng)
    read, content, accepted_count = READERS.get(name, lambda path: inspect_file(path, Settings())), path.read_bytes(), 0
    read(path)
    for _ in range(TRIAL_COUNT):
        path.write_bytes(corrupt_bytes(content, rng))
        with suppress(InputError):
            read(path)
            accepted_count += 1
    assert accepted_count < TRIAL_COUNT


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [("demos big.csv", 200), ("demos big.pkl", 200), ("demos big.npz", 200), ("record --out big.csv", 200)]
    + [("train --config big.toml", 1), ("study big.toml", 1)],
)
def test_oversized_file_is_rejected_before_reading(naocup, arguments, limit):
    with open(arguments.split()[-1], "wb") as file:
        file.truncate(limit * 10**6 + 1)
    status, _, errors = naocup(*arguments.split())
    assert status == 2
    assert f"limit of {limit} MB" in errors


def test_pickle_with_oversized_memo_index_is_rejected(naocup):
    Path("wrong.pkl").write_bytes(pickle.EMPTY_LIST + pickle.LONG_BINPUT + (10**6).to_bytes(4, "little") + pickle.STOP)
    assert "damaged" in naocup("demos", "wrong.pkl")[2]
