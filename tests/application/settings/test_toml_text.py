"""Deeply nested TOML is rejected with a short error message."""

import tomllib

import pytest

from adapters.storage.settings_file import read_table

DEEP_KEY = ".".join("a" * 20_000)


@pytest.mark.parametrize(
    "text",
    [f"{DEEP_KEY} = 1", f"[{DEEP_KEY}]", f"x = {{{DEEP_KEY} = 1}}", DEEP_KEY.replace("a", ' "=" ') + "= 1"],
    ids=["key", "header", "inline", "quoted"],
)
@pytest.mark.parametrize(
    "command", ["train --config deep.toml", "study deep.toml", "tune --out t.toml --space deep.toml"]
)
def test_deep_key_is_rejected_before_parsing(naocup, tmp_path, monkeypatch, command, text):
    (tmp_path / "deep.toml").write_text(text)
    monkeypatch.setattr(tomllib, "loads", lambda _: pytest.fail("The file was parsed."))
    status, _, errors = naocup(*command.split())
    assert (status, "more than 16 levels" in errors, len(errors) < 200) == (2, True, True)


@pytest.mark.parametrize(
    "assignment",
    [
        f"{DEEP_KEY}=1",
        f"seed={{{DEEP_KEY}=1}}",
        "seed=" + "[" * 5000,
        "seed=" + "9" * 5000,
        "a" * 5000 + "=1",
        "seed=1\nx=2",
    ],
    ids=["key", "inline", "arrays", "digits", "long", "two"],
)
def test_invalid_assignment_has_a_short_error_message(naocup, assignment):
    status, _, errors = naocup("train", "--set", assignment)
    assert (status, len(errors) < 200) == (2, True)


def test_dots_in_strings_comments_and_lists_are_not_nesting(tmp_path):
    dots = "." * 40
    strings = [f'"\\"{dots}"', f"'{dots}'", f'"""\n"{dots}"""', f"'''\n'{dots}'''"]
    text = f"# it's {dots}\nstrings = [{', '.join(strings)}]\nnumbers = {[0.5] * 40}"
    (tmp_path / "dots.toml").write_text(text)
    assert read_table(tmp_path / "dots.toml") == tomllib.loads(text)
