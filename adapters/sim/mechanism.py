"""The arm, cup and ball as PyBullet bodies, which resolve contacts in the frame of an upright torso."""

import numpy as np

from adapters.sim import shapes
from adapters.sim.bullet import Bullet, pybullet
from domain.arrays import Floats
from domain.dynamics.contacts import RESTITUTION_THRESHOLD
from domain.dynamics.settings import SimSettings
from domain.dynamics.worlds import FINE_TICK
from domain.game.geometry import Geometry
from domain.game.joints import ARM, LINK_GYRATION
from domain.game.kinematics import from_local

TICK = FINE_TICK  # s; at its maximum speed of 9 m/s, the ball moves less than its radius per tick

_JOINTS = list(range(len(ARM)))
_IDENTITY_QUATERNION = (0.0, 0.0, 0.0, 1.0)


class Mechanism:
    def __init__(self, sim: SimSettings, geometry: Geometry) -> None:
        self._bullet = bullet = Bullet()
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=TICK,
            deterministicOverlappingPairs=1,
            warmStartingFactor=0,  # warm starting would carry contact state from one episode to the next
            restitutionVelocityThreshold=RESTITUTION_THRESHOLD,
        )
        self._arm = _build_arm(bullet, sim, geometry)
        ball_shape = bullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=sim.ball_radius)
        self._ball = bullet.createMultiBody(sim.ball_mass, ball_shape, useMaximalCoordinates=True)
        # PyBullet multiplies the two bodies' coefficients. Its default damping would dissipate the swing's energy.
        undamped = {"linearDamping": 0, "angularDamping": 0}
        bullet.changeDynamics(self._ball, -1, restitution=sim.restitution, lateralFriction=sim.friction, **undamped)
        for link in range(-1, bullet.getNumJoints(self._arm)):
            bullet.changeDynamics(self._arm, link, restitution=1, lateralFriction=1, **undamped)
        bullet.setJointMotorControlArray(self._arm, _JOINTS, pybullet.VELOCITY_CONTROL, forces=[0.0] * len(ARM))
        self._ball_angular_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)

    def resolve_collisions(self, angles: Floats, speeds: Floats, ball: Floats) -> None:
        """Advance `ball` (6,) by one tick, in place, for an arm at `angles` (5,) in rad with `speeds` (5,) in rad/s.

        PyBullet has no gravity, because the ball's velocity already includes it.
        """
        bullet = self._bullet
        bullet.resetJointStatesMultiDof(self._arm, _JOINTS, angles[:, None].tolist(), speeds[:, None].tolist())
        bullet.resetBasePositionAndOrientation(self._ball, ball[:3].tolist(), _IDENTITY_QUATERNION)
        bullet.resetBaseVelocity(self._ball, ball[3:].tolist(), self._ball_angular_velocity)
        bullet.stepSimulation()
        ball[:3] = bullet.getBasePositionAndOrientation(self._ball)[0]
        ball[3:], self._ball_angular_velocity = bullet.getBaseVelocity(self._ball)

    def clear_contacts(self) -> None:
        self._ball_angular_velocity = (0.0, 0.0, 0.0)
        self._bullet.resetBasePositionAndOrientation(self._ball, (10.0, 0.0, 0.0), _IDENTITY_QUATERNION)
        self._bullet.performCollisionDetection()

    def close(self) -> None:
        self._bullet.close()


def _build_arm(bullet: Bullet, sim: SimSettings, geometry: Geometry) -> int:
    """Create five revolute links, with the cup's wall fixed to the last, and return the body id."""
    base, *wall_segments = shapes.create_cup(geometry)
    hand = shapes.create_collision_shape(bullet, [*shapes.create_forearm_and_hand(), base])
    cup_centre = from_local(geometry.cup_in_wrist, np.array([0, 0, sim.cup_height / 2])).tolist()
    link_count = len(ARM) + 1
    arm: int = bullet.createMultiBody(
        basePosition=(0, 0, sim.torso_height),
        linkMasses=[*(joint.link_mass for joint in ARM), sim.cup_mass],
        linkCollisionShapeIndices=[-1, -1, -1, -1, hand, shapes.create_collision_shape(bullet, wall_segments)],
        linkVisualShapeIndices=[-1] * link_count,
        linkPositions=[*(joint.offset for joint in ARM), (0, 0, 0)],
        linkOrientations=[_IDENTITY_QUATERNION] * link_count,
        linkInertialFramePositions=[*((joint.centre_of_mass, 0, 0) for joint in ARM), cup_centre],
        linkInertialFrameOrientations=[_IDENTITY_QUATERNION] * link_count,
        linkParentIndices=list(range(link_count)),
        linkJointTypes=[pybullet.JOINT_REVOLUTE] * len(ARM) + [pybullet.JOINT_FIXED],
        linkJointAxis=[*(np.eye(3)[joint.axis].tolist() for joint in ARM), (1, 0, 0)],
    )
    inertias = [*(joint.link_mass * LINK_GYRATION**2 for joint in ARM), sim.cup_mass * sim.cup_rim_radius**2]
    for link, inertia in enumerate(inertias):
        bullet.changeDynamics(arm, link, localInertiaDiagonal=[inertia] * 3)
    return arm
