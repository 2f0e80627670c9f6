"""Every script in `examples` is short, imports only documented names, and runs from another directory."""

import ast
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("domain", "application", "adapters", "entrypoints")
# By file name: arguments that keep the example quick, and a regular expression for its output.
CASES = {
    "custom_backend.py": ((), "Played 2 episodes, and recorded them in play-virtual-1"),
    "custom_reward.py": (
        (
            "training = {episodes = 8, practice_worlds = 8, planned_openings = 0, teacher_demos = 0, film = false}",
            "game.max_steps = 2",
        ),
        r"trained for 16 steps\.\nCaught 0%",
    ),
    "stable_baselines3_policy.py": (
        ("--training-steps=256", "--episode-steps=2"),
        r"Trained for 256 steps\. Caught 0%; see sac-play-virtual-1",
    ),
}
VIRTUAL_NAO_EXAMPLES = {"stable_baselines3_policy.py"}  # these also receive --learner and --observer

pytestmark = pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)


def test_example_is_short_and_imports_only_documented_names(example):
    source = example.read_text()
    documented = set(re.findall(r"\w+", " ".join(page.read_text() for page in ROOT.glob("docs/*.md"))))
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    names = {alias.name for node in imports if node.module.startswith(PACKAGES) for alias in node.names}
    assert len(source.splitlines()) < 60
    assert names | set(re.findall(r"\bwiring\.(\w+)", source)) <= documented
    assert not [node.module for node in imports if node.module.startswith(("tests", "benchmarks", "scripts"))]


def test_example_runs_from_another_directory(example, tmp_path, monkeypatch, capsys, request):
    arguments, expected_output = CASES[example.name]
    if example.name in VIRTUAL_NAO_EXAMPLES:
        arguments = (*arguments, *request.getfixturevalue("virtual_nao").flags)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "argv", [example.name, *arguments])
    runpy.run_path(shutil.copy(example, tmp_path), run_name="__main__")
    assert re.search(expected_output, capsys.readouterr().out)
