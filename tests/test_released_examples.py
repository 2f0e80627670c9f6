import re
from pathlib import Path


def test_released_python_examples_run_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parent / "data/python_0_1.md").read_text()
    examples, namespace = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    assert len(examples) == 3
    for example in examples:
        exec(example, namespace)
    assert (namespace["reach"] / "policy.pt").exists()
