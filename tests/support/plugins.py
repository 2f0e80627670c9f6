"""Plugin files for tests."""

import re
from pathlib import Path

from entrypoints import wiring

# The first listing of the manual: one feature, a reward, an actor loss and a callback.
DOCUMENTED_SOURCE = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/plugins.md").read_text(), re.DOTALL
)[0]


def write_plugin(directory, source, name="my_plugin.py"):
    (directory / name).write_text(source)
    return directory / name


def load_function(directory, header, result):
    """Return the layer of a plugin with the one function `header`, which returns the expression `result`."""
    source = f"import numpy as np\nFEATURE_NAMES = ['first', 'second']\ndef {header}:\n    return {result}\n"
    return wiring.load_plugin(write_plugin(directory, source))
