import pytest

from application.rates import format_rate


@pytest.mark.parametrize(
    ("rate", "expected"), [(299 / 300, "99.7%"), (0.9999, "99.9%"), (1.0, "100.0%"), (0.0001, "0.1%"), (0.0, "0.0%")]
)
def test_only_all_or_none_is_shown_as_100_or_0(rate, expected):
    assert format_rate(rate) == expected
