import numpy as np
import pytest

from domain.vision.ball_selection import BallSelector

KNOT, REST, DISTRACTOR = np.array([0.8, 0.0, 0.0]), np.array([0.8, 0.0, -0.19]), np.array([0.85, 0.2, 0.05])


@pytest.fixture
def select_balls():
    """Return a function that passes consecutive frames, each a list of candidates, to one selector."""
    selector, times = BallSelector(0.03, REST, KNOT, 0.19), iter(np.arange(0, 60, 1 / 30))
    return lambda frames: [selector.select_ball(next(times), candidates) for candidates in frames]


def create_swing(frame_count):
    return [REST + (0.0, 0.12 * np.sin(0.24 * index), 0.0) for index in range(frame_count)]


def test_stationary_sphere_nearest_to_the_rest_position_is_selected(select_balls):
    assert all(ball is REST for ball in select_balls([[DISTRACTOR, REST]] * 30))


def test_jump_in_range_is_dropped(select_balls):
    assert [ball is None for ball in select_balls([[REST], [0.7 * REST], [REST]])] == [False, True, False]


def test_sphere_out_of_reach_is_never_selected(select_balls):
    assert select_balls([[np.array([1.6, 0.0, 0.0])]] * 3) == [None] * 3


@pytest.mark.parametrize(("swing_frame_count", "hidden_frame_count"), [(4, 10), (30, 300)])
def test_distractor_is_not_selected_while_the_ball_is_hidden(select_balls, swing_frame_count, hidden_frame_count):
    select_balls([[DISTRACTOR, ball] for ball in create_swing(swing_frame_count)])
    assert select_balls([[DISTRACTOR]] * hidden_frame_count) == [None] * hidden_frame_count
    assert select_balls([[DISTRACTOR, REST]])[0] is REST


def test_moving_ball_replaces_a_distractor_that_was_seen_first(select_balls):
    select_balls([[DISTRACTOR]] * 30)
    swing = create_swing(30)
    assert np.array_equal(select_balls([[DISTRACTOR, ball] for ball in swing])[2:], swing[2:])


def test_hanging_ball_is_selected_again_after_another_sphere_has_moved(select_balls):
    select_balls([[REST, position + (0.0, 0.1, 0.3)] for position in create_swing(30)])
    selected = select_balls([[REST]] * 30)
    assert all(ball is REST for ball in selected[15:])
