"""`naocup rest`, and the validation of robot addresses."""

import pytest

from entrypoints.cli.main import main
from tests.support.virtual_nao_server import AT_REST


def test_disabling_autonomous_life_requires_cup_removal(virtual_nao, capsys):
    virtual_nao.inject_fault("life")
    assert main(["rest", *virtual_nao.flags, "--unattended"]) == 1
    assert "Take the cup off" in capsys.readouterr().err
    assert main(["rest", *virtual_nao.flags]) == 0
    assert virtual_nao.get_state()["learner"] == AT_REST


@pytest.mark.parametrize(
    ("flags", "expected_text"),
    [
        ([], "--learner HOST"),
        (["--learner=127.0.0.1:1"], "--observer HOST"),
        (["--learner=127.0.0.1:port", "--observer=127.0.0.1:2"], "HOST:PORT"),
        (["--learner=127.0.0.1:1", "--observer=tcp://127.0.0.1:1"], "two robots"),
    ],
)
def test_missing_or_invalid_address_exits_with_2(capsys, flags, expected_text):
    assert main(["doctor", *flags]) == 2
    assert expected_text in capsys.readouterr().err


def test_swapped_addresses_are_refused_before_any_move(virtual_nao, capsys):
    move_count = len(virtual_nao.read_events("command"))
    assert main(["rest", "--observer", virtual_nao.addresses["learner"]]) == 2
    assert "Swap" in capsys.readouterr().err
    assert len(virtual_nao.read_events("command")) == move_count
