import re
from pathlib import Path

import pytest

from adapters.nao.virtual.faults import parse_fault
from domain.errors import InputError


@pytest.mark.parametrize("text", ["", "melt", "hot nan", "hot 78 Nose", "nudge", "jam 3", "block HeadYaw"])
def test_invalid_fault_command_raises_input_error(text):
    with pytest.raises(InputError):
        parse_fault(text)


def test_fault_commands_match_the_documented_table():
    table = (Path(__file__).parents[4] / "docs" / "robot.md").read_text().split("| Fault | ")[1].split("\n\n")[0]
    documented_names = re.findall(r"`(\w+)", "".join(row.split(" | ")[0] for row in table.splitlines()[2:]))
    with pytest.raises(InputError) as raised:
        parse_fault("")
    assert sorted(re.findall(r"\w+", str(raised.value).partition("are:")[2])) == sorted(documented_names)
