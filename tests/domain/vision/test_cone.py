import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from domain.vision.cone import fit_cone


@pytest.mark.parametrize("occluded_count", [0, 22])
def test_off_axis_sphere_is_located_exactly_despite_occlusion(occluded_count):
    center, angles = np.array([0.7, 0.3, -0.2]), np.linspace(0, 2 * np.pi, 48, endpoint=False)
    sines = np.full(48, 0.03 / np.linalg.norm(center))
    sines[:occluded_count] *= np.linspace(0.9, 0.3, occluded_count)
    rays = np.column_stack([np.sqrt(1 - sines**2), sines * np.cos(angles), sines * np.sin(angles)])
    cone = fit_cone(Rotation.align_vectors([center], [[1, 0, 0]])[0].apply(rays), 0.001)
    assert cone.locate_sphere(0.03) == pytest.approx(center, abs=1e-5)
    assert (cone.inlier_count, cone.outside_count) == (48 - occluded_count, 0)
