import pytest

from application.setup_measurements import parse_answer
from domain.errors import InputError


@pytest.mark.parametrize("text", ["12.5 -1 0", "12,5 -1 0", "12.5, -1, 0", " 12,5; −1;\t0 "])
def test_parse_answer_accepts_common_separators(text):
    assert parse_answer(text, 3) == (12.5, -1, 0)


@pytest.mark.parametrize(("text", "count"), [("12,1,0", 3), ("1 2", 3), ("16 mm", 1), ("nan", 1), ("maybe", 0)])
def test_parse_answer_rejects_ambiguous_input(text, count):
    with pytest.raises(InputError, match="Type"):
        parse_answer(text, count)
