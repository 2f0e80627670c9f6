import json

import attrs
import numpy as np
import pytest

from adapters.storage.episode_files import write_episodes
from domain.game.inspection import find_flaws
from domain.game.recording import Samples
from domain.game.rules import Rules
from entrypoints import wiring
from entrypoints.cli.main import main
from entrypoints.jobs.recording import SHIPPED


@pytest.fixture(scope="module")
def valid_recording():
    return wiring.read_recordings(SHIPPED)[0]


def corrupt_recording(recording, part, times=lambda t: t, values=lambda v: v, keep=np.arange):
    samples = getattr(recording, part)
    rows = keep(len(samples))
    changed = Samples(times(samples.times)[rows], values(samples.values)[rows])
    return attrs.evolve(recording, step_records=(attrs.evolve(recording.step_records[0], **{part: changed}),))


def create_row_offset(row, change):
    return lambda values: values + np.outer(np.arange(len(values)) == row, change)


@pytest.mark.parametrize(
    ("corruption", "kind", "expected_detail"),
    [
        ({"part": "joints", "keep": lambda n: np.r_[:2, 14:n]}, "gaps", "no joint reading"),
        ({"part": "ball_measurements", "keep": lambda n: np.r_[15:n]}, "gaps", "hidden"),
        ({"part": "joints", "times": lambda t: np.r_[t[1], t[1:]]}, "duplicates", "1 readings repeat"),
        ({"part": "ball_measurements", "values": create_row_offset(9, [0, 1, 0])}, "outliers", "1 ball measurements"),
        ({"part": "joints", "values": create_row_offset(9, [0, -0.5, 0, 0, 0])}, "outliers", "RShoulderRoll jumps"),
        (
            {"part": "joints", "values": create_row_offset(1, np.radians([15, 0, 0, 0, 0]))},
            "overshoot",
            "RShoulderPitch goes 4",
        ),
    ],
)
def test_find_flaws_detects_each_corruption(valid_recording, corruption, kind, expected_detail):
    assert find_flaws([valid_recording], Rules()) == []
    (flaw,) = find_flaws([corrupt_recording(valid_recording, **corruption)], Rules())
    assert flaw.kind == kind
    assert expected_detail in flaw.detail


def test_demos_command_reports_duplicate_and_refuses_to_overwrite(valid_recording, tmp_path, capsys):
    write_episodes(tmp_path / "a.csv", [valid_recording, valid_recording])
    command = ["demos", str(tmp_path / "a.csv"), "--out", str(tmp_path / "b.pkl"), "--json"]
    assert main(command) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["flaws"] == [{"episode": 2, "kind": "duplicates", "detail": "a copy of episode 1"}]
    assert result["episodes"] == len(wiring.read_recordings(tmp_path / "b.pkl")) == 2
    assert main(command) == 2
