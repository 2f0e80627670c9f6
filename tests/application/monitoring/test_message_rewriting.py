import pytest

from application.monitoring.message_rewriting import rewrite_message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name the observer with --observer HOST[:PORT].", "Name the observer in the Place step."),
        ("--learner takes HOST or HOST:PORT.", "The learner's address takes HOST or HOST:PORT."),
        ("Unclamp them, and run `naocup rest` without --unattended.", "Unclamp them, and press “Rest the robots”."),
        ("a.csv holds real episodes. Choose another --out.", "a.csv holds real episodes. Choose another name."),
        ("Train and play with --set game.period=0.31.", "Train and play with game.period = 0.31 in a settings file."),
        ("There are none. Add --demos FILE.", "There are none. Choose a file under Demonstrations."),
        ("Measure --knot-cm again.", "Measure “Knot, cm” again."),
        ("Reduce --jobs.", "Reduce the option “jobs”."),
        ("Cannot read runs/--a or a--b.", "Cannot read runs/--a or a--b."),
    ],
)
def test_message_names_controls_in_place_of_flags(text, expected):
    assert rewrite_message(text) == expected
