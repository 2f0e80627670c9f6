import pytest

from application.monitoring.rig_preview import preview_rig
from application.settings.schema import Settings


@pytest.mark.parametrize(
    ("texts", "expected_length", "expected_problem"),
    [
        ({"string_cm": " 17,5 ", "cup_g": " "}, 0.175, ""),
        ({"string_cm": "17 cm"}, None, "“String, cm”: Type a number"),
        ({"string_cm": "45"}, 0.45, "This rig cannot be played"),
    ],
)
def test_preview_draws_every_valid_rig_and_names_the_faulty_field(texts, expected_length, expected_problem):
    preview = preview_rig(texts, Settings(), lambda geometry, _pose: geometry.rig.string_length)
    assert preview.drawing == expected_length
    assert preview.problem.startswith(expected_problem) if expected_problem else not preview.problem
