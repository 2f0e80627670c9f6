import attrs
import pytest

from adapters.storage.record_formats import (
    EPISODE_ROW,
    EVALUATION_LOG_ENTRY,
    STORED_EVALUATION,
    UPDATE_ROW,
    RecordFormat,
)
from adapters.storage.row_table import RowTable
from domain.errors import InputError


@pytest.mark.parametrize(
    ("record_format", "released_keys"),
    [
        (EPISODE_ROW, "episode,kind,steps,total_reward,success,total_steps,updates,seconds"),
        (UPDATE_ROW, "updates,critic_loss,actor_loss,demonstrations_per_batch"),
        (EVALUATION_LOG_ENTRY, "attempt,event,steps,total_reward,seconds,note,miss_cause"),
        (STORED_EVALUATION, "policy,changes,seed,episodes,success_rate,mean_return,median_steps,first_attempt_rate"),
    ],
)
def test_format_has_the_released_keys_and_covers_every_attribute(record_format, released_keys):
    assert ",".join(record_format.attributes) == released_keys
    assert set(record_format.attributes.values()) == set(attrs.fields_dict(record_format.record_class))


@attrs.frozen
class RenamedRow:
    is_success: bool
    label: str
    index: int


@pytest.fixture
def table(tmp_path):
    row_format = RecordFormat(RenamedRow, {"episode": "index", "kind": "label", "success": "is_success"})
    table = RowTable(tmp_path / "table.csv", row_format)
    table.truncate_after(0)
    table.append_row(RenamedRow(False, "a,b", 1))
    return table


def test_columns_are_independent_of_attribute_names_and_order(table, tmp_path):
    assert (tmp_path / "table.csv").read_text() == 'episode,kind,success\n1,"a,b",0\n'
    assert table.read_rows() == [RenamedRow(False, "a,b", 1)]


def test_invalid_row_error_names_the_line_and_columns(table, tmp_path):
    with (tmp_path / "table.csv").open("a") as file:
        file.write("2;test;1\n")
    for operation in (table.read_rows, lambda: table.truncate_after(1)):
        with pytest.raises(InputError, match="line 3: expected the columns episode,kind,success"):
            operation()


def test_stored_evaluation_of_an_earlier_release_has_no_first_attempt_rate():
    stored = {"policy": "a", "changes": {}, "seed": 0, "episodes": 2, "success_rate": 0.5, "mean_return": 1}
    evaluation = STORED_EVALUATION.deserialize({**stored, "median_steps": 7})
    assert (evaluation.success_rate, evaluation.first_attempt_rate) == (0.5, None)
