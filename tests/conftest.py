import json
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from hypothesis import settings as hypothesis_settings

from application.settings.layers import parse_assignment, resolve
from application.stop import Stop
from entrypoints import wiring
from entrypoints.cli.main import main

pytest_plugins = ["tests.support.nao_fixtures"]

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def settings_with():
    """Return a function that resolves settings from `KEY=VALUE` strings."""
    return lambda *assignments: resolve(*map(parse_assignment, assignments))


@pytest.fixture
def simulated(settings_with):
    """Return a function that opens a simulated game and its world from `KEY=VALUE` strings."""
    with ExitStack() as stack:
        yield lambda *assignments: stack.enter_context(wiring.open_simulated_game(settings_with(*assignments), Stop()))


@pytest.fixture
def naocup(capfd, tmp_path, monkeypatch):
    """Return a function that runs the CLI in `tmp_path` and returns its exit status, stdout or JSON, and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        output, errors = capfd.readouterr()
        return status, json.loads(output) if "--json" in arguments and status == 0 else output, errors

    return run
