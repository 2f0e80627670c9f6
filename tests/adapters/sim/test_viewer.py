from contextlib import closing

import numpy as np

from adapters.sim.viewer import Viewer
from domain.game.rig import Rig
from domain.ports import Snapshot


def test_blending_the_cup_window_equals_blending_the_whole_image(monkeypatch):
    snapshot = Snapshot(0.0, np.radians([5.0, 15, 0, 10, 60]), np.array([[0.3, 0, 0.4], [0.3, 0, 0.4], [0.3, 0, 0.3]]))
    with closing(Viewer(Rig())) as viewer:
        actual = viewer.render_frame(snapshot)
        monkeypatch.setattr(viewer, "_find_cup", lambda _: (slice(0, actual.shape[0]), slice(0, actual.shape[1])))
        expected = viewer.render_frame(snapshot)
    assert (np.abs(actual.astype(int) - expected).max(axis=2) > 2).sum() < 20  # rounding moves a few edge pixels
