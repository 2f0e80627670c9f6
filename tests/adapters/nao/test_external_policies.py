"""An ONNX model and a Gymnasium loop on the in-process virtual NAO."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from application.settings.schema import Settings
from domain.errors import InputError
from entrypoints import wiring
from tests.support.virtual_nao_server import AT_REST

GAME = "entrypoints.gym:NaoBallInCup-v0"


def test_model_plays_on_the_robot_and_is_recorded(virtual_nao, naocup):
    pytest.importorskip("onnx")
    from tests.support.onnx_models import write_linear_model

    write_linear_model("m.onnx", np.zeros((Settings().game.observation_size, 3), np.float32))
    flags = ("--backend=nao", *virtual_nao.flags, "--set=game.max_steps=2", "--set=nao.countdown=2", "--json")
    status, result, errors = naocup("play", "--policy=m.onnx", *flags)
    assert (status, result) == (0, {"episodes": 1, "catches": 0, "video": None, "directory": "m-play-virtual-1"}), (
        errors
    )
    (recording,) = wiring.read_recordings(Path("m-play-virtual-1/episodes.csv"))
    assert (recording.origin, virtual_nao.get_state()["learner"]) == ("virtual", AT_REST)


def test_gymnasium_task_records_and_rests_the_robot_on_close(virtual_nao, tmp_path):
    settings = {"nao": {**virtual_nao.addresses, "countdown": 2}, "game.max_steps": 2}
    arguments = {"backend": "nao", "settings": settings, "out": tmp_path / "episodes.csv"}
    with gymnasium.make(GAME, **arguments) as task, gymnasium.make(GAME, **arguments) as second_task:
        assert not virtual_nao.get_state()["learner"]["motors_on"]
        task.reset()
        assert [task.step(np.zeros(3, np.float32))[3] for _ in range(2)] == [False, True]
        assert virtual_nao.get_state()["learner"]["motors_on"]
        with pytest.raises(InputError, match="in use"):
            second_task.reset()
    (recording,) = wiring.read_recordings(tmp_path / "episodes.csv")
    assert (recording.origin, recording.cut, virtual_nao.get_state()["learner"]) == ("virtual", False, AT_REST)
