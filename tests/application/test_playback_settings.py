from pathlib import Path

import pytest

from application.playback_settings import revise_playback_settings
from application.settings.layers import resolve
from domain.errors import InputError
from tests.support.backend_fakes import ConstantPolicy


def revise(stored_layer, *changes, **options):
    return revise_playback_settings(Path("run"), ConstantPolicy(), resolve(stored_layer), changes, None, **options)


@pytest.mark.parametrize("backend", ["nao", "my_robot:open_robot"])
def test_physical_run_moves_to_the_simulator_unless_robots_are_allowed(backend):
    assert revise({"backend": backend}).backend == "sim"
    assert revise({"backend": backend}, {"backend": backend}, allow_robots=True).backend == backend
    with pytest.raises(InputError, match="only in the simulator"):
        revise({}, {"backend": backend})


@pytest.mark.parametrize(
    ("stored_layer", "changes", "message"),
    [
        ({}, {"game": {"joints": ["RWristYaw"]}}, "trained for its game.joints"),
        ({}, {"seed": 3}, "seed would have no effect"),
        ({"env": "Pendulum-v1"}, {"env": "", "backend": "sim"}, "cannot play the game"),
        ({}, {"env": "Pendulum-v1"}, "cannot play Pendulum-v1"),
    ],
)
def test_incompatible_change_is_rejected(stored_layer, changes, message):
    with pytest.raises(InputError, match=message):
        revise(stored_layer, changes)
