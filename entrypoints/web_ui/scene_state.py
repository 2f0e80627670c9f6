"""The 3D view's state, in the format that `scene.js` reads. Lengths are in m."""

import time
from typing import Any

import numpy as np

from application.monitoring.messages import FrameEvent
from application.play import FRAME_RATE
from application.settings.schema import Settings
from domain.game.geometry import Geometry
from domain.game.rig import Rig
from domain.game.scaling import ActionScaling
from domain.ports import Snapshot
from entrypoints import wiring


class SceneState:
    def __init__(self, settings: Settings) -> None:
        self._rig: Rig | None = None
        self._replay_end_time = 0.0  # monotonic, in s
        self.show_start_pose(settings)

    @property
    def kind(self) -> tuple[str, bool, bool, str]:
        """The origin, whether the arm is draggable, whether the animation is a clip, and the replay's label."""
        return self.origin, bool(self.animation["grip"]), len(self.animation["frames"]) > 1, self._replay_label

    @property
    def is_replaying(self) -> bool:
        return time.monotonic() < self._replay_end_time

    def show_start_pose(self, settings: Settings) -> None:
        """Show the rig at rest in its start pose."""
        geometry, angles = Geometry(settings.sim), ActionScaling(settings.game).start_pose
        knot = geometry.compute_knot_positions(geometry.compute_cup_poses(angles[None]))[0]
        tether_points = np.array([knot, knot - (0, 0, settings.sim.tether_length)])
        self.show_frames(FrameEvent("", settings.sim, [Snapshot(0.0, angles, tether_points)]))

    def show_frames(self, event: FrameEvent, replay_label: str = "") -> None:
        """With `replay_label`, `event` is a stored episode, and `is_replaying` is true until it has played."""
        self._replay_label = replay_label
        self._replay_end_time = time.monotonic() + len(event.frames) / FRAME_RATE if replay_label else 0.0
        if event.rig != self._rig:
            self._rig, self._visual_model = event.rig, wiring.create_visual_model(event.rig)
            self.model = self._build_model(event.rig)
        frame_poses, drag_markers = map(self._visual_model.compute_poses, event.frames), event.drag_markers
        frames = [np.reshape([poses[name] for name in self._visual_model.parts], (-1, 12)) for poses in frame_poses]
        self.origin = event.origin
        self.animation: dict[str, Any] = {
            "frames": np.round(frames, 4).tolist(),  # each part's pose (3, 4), row by row
            "rate": FRAME_RATE,
            "grip": drag_markers and {"hand": drag_markers.hand.tolist(), "hint": drag_markers.hint.tolist()},
        }

    def clear_job(self) -> bool:
        """Remove the finished job's origin and drag markers. Return whether a redraw is needed."""
        if self._replay_label:
            return False
        had_markers, self.origin, self.animation = self.animation["grip"], "", {**self.animation, "grip": None}
        return bool(had_markers)

    def _build_model(self, rig: Rig) -> dict[str, Any]:
        parts = [
            {
                "name": name,
                "rods": [{"ends": rod.ends.tolist(), "radius": rod.radius, "colour": rod.colour} for rod in rods],
            }
            for name, rods in self._visual_model.parts.items()
        ]
        return {
            "parts": parts,
            "cup": {"base": rig.cup_base_radius, "rim": rig.cup_rim_radius, "height": rig.cup_height},
        }
