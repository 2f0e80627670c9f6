import pytest

from tests.support.kills import disable_training_report


@pytest.fixture
def no_training_report():
    with disable_training_report():
        yield
