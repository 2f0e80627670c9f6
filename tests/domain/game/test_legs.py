import pytest

from domain.game.legs import CROUCHED, STANDING, compute_torso_height


def test_torso_height_matches_published_values():
    assert [compute_torso_height(legs) for legs in (STANDING, CROUCHED)] == pytest.approx([0.331, 0.227], abs=0.003)
