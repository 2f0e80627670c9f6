import pytest

from adapters.storage.web_ui_files import open_state_directory
from application.monitoring.alarms import StoredAlarm
from application.monitoring.form_state import FormState
from application.monitoring.target import ExecutionTarget
from domain.errors import InputError


def test_alarms_and_forms_survive_a_restart_and_a_second_server_is_refused(tmp_path):
    alarm = StoredAlarm(ExecutionTarget("real", ({"rig": {"cup_base": [0.0, 0.1, 0.0]}},), "a.test"), "Reason.")
    form = FormState(demos="mine.csv", configs=("a.toml",), measurements={"cup_g": "20"})
    with open_state_directory(tmp_path / "state") as storage:
        assert (storage.load_alarms(), storage.load_form()) == ([], FormState())
        storage.save_alarms([alarm])
        storage.save_form(form)
        with pytest.raises(InputError, match="in use"), open_state_directory(tmp_path / "state"):
            pass
    with open_state_directory(tmp_path / "state") as storage:
        assert (storage.load_alarms(), storage.load_form()) == ([alarm], form)


@pytest.mark.parametrize("content", [b"", b"\xff", b"[1]", b'{"origin": "elsewhere"}'])
def test_damaged_form_is_reset_and_damaged_alarms_are_reported(tmp_path, content):
    for name in ("form.json", "alarms.json"):
        (tmp_path / name).write_bytes(content)
    with open_state_directory(tmp_path) as storage:
        assert storage.load_form() == FormState()
        with pytest.raises(InputError, match="Check that the robots are at rest"):
            storage.load_alarms()
