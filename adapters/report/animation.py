"""Renders an episode as an animated SVG, which is resolution-independent and about 100 times faster than a video."""

from collections.abc import Sequence

import numpy as np

from domain.arrays import Floats
from domain.drawing import BALL, BODY, CUP, RobotVisualModel, Rod
from domain.ports import Snapshot

_YAW, _PITCH = np.radians([38.0, 9.0])  # of the camera, from straight ahead of the robot
_TO_CAMERA = np.array([np.cos(_PITCH) * np.cos(_YAW), np.cos(_PITCH) * np.sin(_YAW), np.sin(_PITCH)])
_RIGHT = np.array([-np.sin(_YAW), np.cos(_YAW), 0.0])
_PROJECTION = 1000 * np.column_stack([_RIGHT, np.cross(_RIGHT, _TO_CAMERA)])  # (3, 2): m to mm right and down
_VIEW_BOX = (-520, -650, 800, 720)  # mm
_SLOWDOWN_FACTOR = 2.0
_HOLD_DURATION = 1.2  # s for which the last frame is shown
_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 17)


def render_animation(visual_model: RobotVisualModel, frames: Sequence[Snapshot]) -> bytes:
    """Return an SVG that loops `frames` at half speed, over a dotted trace of the ball."""
    frame_poses = [visual_model.compute_poses(frame) for frame in frames]
    poses = {
        name: np.array([part_poses[name] for part_poses in frame_poses]) for name in visual_model.parts
    }  # (frames, 3, 4) each
    times = _SLOWDOWN_FACTOR * np.array([frame.time - frames[0].time for frame in frames])
    duration = times[-1] + _HOLD_DURATION
    timing = f'dur="{duration:.2f}s" keyTimes="{"".join(f"{time / duration:.4f};" for time in times)}1"'

    def render_path(lines: Floats, style: str) -> str:
        """Return a path element that animates `lines` (frames, lines, points, 3) in m."""
        shapes = [_format_outline(frame) for frame in lines]
        values = ";".join([*shapes, shapes[-1]])
        animation = f'<animate attributeName="d" values="{values}" {timing} repeatCount="indefinite"/>'
        return f'<path d="{shapes[-1]}" {style}>{animation if len(shapes) > 1 else ""}</path>'

    def render_capsule(rod: Rod, part: Floats) -> str:
        ends, width = _transform_points(rod.ends, part)[:, None], 2000 * rod.radius
        outline = (
            render_path(ends, f'stroke="#76839a" stroke-width="{width + 3:.0f}"') if rod.colour == "#ffffff" else ""
        )
        return outline + render_path(ends, f'stroke="{rod.colour}" stroke-width="{width:.0f}"')

    body_pose = poses.pop(BODY)[:1]
    body = sorted(visual_model.parts[BODY], key=lambda rod: rod.ends.mean(axis=0) @ _TO_CAMERA)
    rig = visual_model.rig
    unit_circle = np.column_stack([np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES), 0 * _CIRCLE_ANGLES])
    base, rim = rig.cup_base_radius * unit_circle, rig.cup_rim_radius * unit_circle + (0, 0, rig.cup_height)
    wall_segments = np.stack([base[:-1], base[1:], rim[1:], rim[:-1]], axis=1)
    x, y, width, height = _VIEW_BOX
    elements = [
        f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="#eaeff6"/>',
        '<ellipse cx="-80" cy="10" rx="280" ry="48" fill="#d9e0eb"/>',
        *(render_capsule(rod, body_pose) for rod in body),
        render_path(
            poses[BALL][None, None, :, :, 3], 'stroke="#f2261f" stroke-width="2" stroke-dasharray="1 7" opacity=".5"'
        ),
        *(render_capsule(rod, part) for name, part in poses.items() for rod in visual_model.parts[name]),
        render_path(_transform_points(wall_segments[::2], poses[CUP]), 'fill="#3d9fd6" opacity=".3"'),
        render_path(_transform_points(wall_segments[1::2], poses[CUP]), 'fill="#3d9fd6" opacity=".3"'),
        render_path(_transform_points(np.array([base, rim]), poses[CUP]), 'stroke="#1d7fb8" stroke-width="2.5"'),
    ]
    style = 'fill="none" stroke-linecap="round" stroke-linejoin="round"'
    view_box = " ".join(map(str, _VIEW_BOX))
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view_box}" {style}>{"".join(elements)}</svg>'.encode()


def _transform_points(points: Floats, poses: Floats) -> Floats:
    """Transform `points` (..., 3) by each of `poses` (frames, 3, 4), giving (frames, ..., 3)."""
    return np.array([points @ pose[:, :3].T + pose[:, 3] for pose in poses])


def _format_outline(lines: Floats) -> str:
    points = (lines @ _PROJECTION).round().astype(int).reshape(len(lines), -1).tolist()
    return "".join("M" + " ".join(map(str, line)) for line in points)
