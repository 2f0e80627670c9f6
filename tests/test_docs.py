import re
from pathlib import Path

from scripts.settings_reference import render_reference

ROOT = Path(__file__).parents[1]


def test_settings_reference_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text() == render_reference() + "\n", "run `make docs`"


def test_relative_links_resolve():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL), {}
    for example in examples:
        exec(example, names)
    assert (names["reach"] / "policy.pt").exists()
