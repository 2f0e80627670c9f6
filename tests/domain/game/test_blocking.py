import numpy as np

from domain.game.blocking import BlockDetector


def test_only_stationary_joint_with_large_tracking_error_is_blocked():
    detector, blocked = BlockDetector(), []
    for time in np.arange(0, 0.5, 1 / 30):
        blocked = detector.find_blocked_joints(time, np.array([0.0, time, 0.0]), np.array([0.2, time + 0.2, 0.03]))
    assert blocked == [0]
