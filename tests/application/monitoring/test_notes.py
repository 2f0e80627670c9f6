import pytest

from application.monitoring.notes import save_edit


@pytest.mark.parametrize(
    ("base", "stored", "edited", "expected"),
    [
        ("one", "one", "", ""),
        ("one", "one two", "one two", "one two"),
        ("one", "zero one", "one two", "zero one two"),
        ("", "first tab", "second tab", "first tabsecond tab"),
        ("one two three", "one three", "one two three four", "one three four"),
        ("one two", "", "one, two", ","),
    ],
)
def test_edit_from_an_outdated_text_keeps_the_insertions_of_both(base, stored, edited, expected):
    versions = [stored]
    assert save_edit(lambda: versions[-1], versions.append, base, edited) == versions[-1] == expected
