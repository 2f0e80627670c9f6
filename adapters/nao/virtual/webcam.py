"""The scene in front of the virtual NAO's webcam. The client renders it, which keeps the robots' process responsive."""

import numpy as np
from scipy.spatial.transform import Rotation

from adapters.nao.address import Address
from adapters.nao.identity import create_clock
from adapters.nao.link import Link
from adapters.nao.naoqi import VIRTUAL_SERVICE
from domain.arrays import Floats
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.kinematics import from_local
from domain.ports import GroundTruth
from domain.vision.virtual_scene import VirtualScene

# The webcam's pose in the frame of the simulated observer. It is not aligned, so that the client has to measure it.
_MOUNT_POSITION = np.array([0.0, 0.03, 0.42])  # m
_MOUNT_AXES = Rotation.from_euler("ZYX", (-2.0, 6.0, 1.0), degrees=True).as_matrix().T
_HIDDEN_BALL_DEPTH = 10.0  # m below the floor


def capture_scene(
    geometry: Geometry,
    truth: GroundTruth,
    displacement: Floats | float = 0.0,
    torso_drop: float = 0.0,
    *,
    hides_ball: bool = False,
) -> VirtualScene:
    """`displacement` (3,) moves the webcam in the observer's frame, and `torso_drop` lowers the learner, in m."""
    rig, state, drop = geometry.rig, truth.get_ball_state(), np.array([0.0, 0.0, torso_drop])
    cup = geometry.compute_cup_poses(truth.get_angles()[None])[0]
    ball = state[:3] - drop
    ball[2] = -_HIDDEN_BALL_DEPTH if hides_ball else max(ball[2], rig.ball_radius)
    return VirtualScene(
        camera_axes=_MOUNT_AXES @ geometry.observer_axes,
        camera_origin=geometry.from_observer(_MOUNT_POSITION + displacement),
        ball=ball,
        ball_velocity=state[3:],
        knot=geometry.compute_knot_positions(cup) - drop,
        cup_base=cup[:, 3] - drop,
        cup_rim=from_local(cup, np.array([0.0, 0.0, rig.cup_height])) - drop,
        radii=np.array([rig.ball_radius, rig.cup_base_radius, rig.cup_rim_radius]),
    )


class WebcamClient:
    def __init__(self, address: Address, call_timeout: float) -> None:
        self._link = Link(address, call_timeout)
        try:
            if VIRTUAL_SERVICE not in self._link.services:
                raise InputError(f"--camera virtual needs a virtual NAO, and the {address} is a real robot.")
            self.clock = create_clock(self._link)
        except BaseException:
            self.close()
            raise

    def read_scene(self) -> VirtualScene:
        return VirtualScene.from_rows(self._link.call(VIRTUAL_SERVICE, "scene"))

    def close(self) -> None:
        self._link.close()
