import pytest

from entrypoints.jobs.importing import load_demonstration_file


@pytest.fixture
def load_file(settings_with):
    return lambda path, *assignments: load_demonstration_file(
        settings_with("env=Pendulum-v1", f"training.demos={path}", *assignments)
    )
