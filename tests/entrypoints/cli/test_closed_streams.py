"""A command finishes when its standard output or standard error has no reader."""

import os
import sys

import pytest

from entrypoints import wiring
from entrypoints.cli.main import main

SETTINGS = ("training={planned_openings=0, teacher_demos=0, film=false}", "game.max_steps=3", "replay.capacity=2000")


def open_broken_pipe():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    return open(write_descriptor, "w", buffering=1)


@pytest.mark.parametrize("stream_names", [["stdout"], ["stdout", "stderr"]])
@pytest.mark.usefixtures("no_training_report")
def test_training_finishes_on_broken_pipe(tmp_path, monkeypatch, stream_names):
    with open_broken_pipe() as pipe, monkeypatch.context() as patch:
        for name in stream_names:
            patch.setattr(sys, name, pipe)
        status = main(["train", "--episodes=2", f"--run={tmp_path}", *(f"--set={text}" for text in SETTINGS)])
    archive = wiring.open_archive(tmp_path)
    assert (status, len(archive.read_history().learning), archive.has_policy()) == (0, 2, True)
