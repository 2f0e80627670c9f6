import numpy as np
import pytest

from domain.game.ball_detection import detect_catch, drop_stale_samples, is_resting_in_cup
from domain.game.geometry import Geometry
from domain.game.kinematics import from_local
from domain.game.recording import Samples
from domain.game.rig import Rig


@pytest.mark.parametrize("split_index", range(6))
@pytest.mark.parametrize(
    ("stamps", "expected_times"), [(None, [0, 2, 4]), (np.array([1.0, 2.0, 2.0, np.nan, np.nan]), [0, 1, 4])]
)
def test_stale_filter_is_independent_of_chunk_boundary(split_index, stamps, expected_times):
    samples = Samples(np.arange(5.0), np.outer([1, 1, 2, 2, 3], np.ones(3)), stamps)
    first, second = samples.select(slice(split_index)), samples.select(slice(split_index, None))
    assert [*drop_stale_samples(first).times, *drop_stale_samples(second, first).times] == expected_times


@pytest.mark.parametrize(
    ("heights", "use_median", "expected"),
    [
        ([0.05, 0.05, 0.05], False, True),
        ([0.0, 0.05, 0.11], False, False),  # in flight through the cup
        ([0.1, 0.1, 0.15], False, False),  # the outlier moves the mean above the rim
        ([0.1, 0.1, 0.15], True, True),
    ],
)
def test_catch_requires_clustered_positions_inside_cup(heights, use_median, expected):
    positions = np.outer(heights, [0, 0, 1])
    centre = (0.0, 0.0, float(np.median(heights))) if use_median else None
    assert detect_catch(positions, centre, (0.11, 0.04, 0.05)) == expected


@pytest.mark.parametrize(("count", "expected"), [(4, False), (5, True)])
def test_resting_ball_requires_five_measurements(count, expected):
    geometry, joints = Geometry(Rig()), Samples(np.arange(2.0), np.zeros((2, 5)))
    position = from_local(geometry.compute_cup_poses(joints.values)[0], np.array([0, 0, 0.05]))
    measurements = Samples(np.linspace(0, 1, count), np.tile(geometry.to_observer(position), (count, 1)))
    assert is_resting_in_cup(geometry, joints, measurements, latency=0.0) == expected
