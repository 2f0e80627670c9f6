import pytest

from domain.learning.devices import select_device
from domain.learning.settings import LearnerSettings


@pytest.mark.parametrize(
    ("device", "width", "has_cuda", "expected"),
    [
        ("auto", 64, True, "cpu"),
        ("auto", 256, True, "cuda"),
        ("auto", 256, False, "cpu"),
        ("cuda", 64, True, "cuda"),
        ("cpu", 256, True, "cpu"),
    ],
)
def test_auto_selects_cuda_only_for_large_updates(device, width, has_cuda, expected):
    settings = LearnerSettings(hidden=(width, width), device=device)
    assert select_device(settings, 31, has_cuda=has_cuda).type == expected
