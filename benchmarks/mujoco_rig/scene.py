"""The rig as a MuJoCo model.

Each arm joint is two coaxial hinges in series: the motor's, and a limited one for the joint play. The torso stands on
two spring-loaded ankle hinges. A hinge whose effect is disabled in `SimSettings` is omitted.

The string is a tendon of limited length, tied to the ball's surface, so the ball rocks and spins. Tendons can wrap
only spheres and infinite cylinders, so for the string the cup is the sphere that touches its wall.
"""

import math
from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from adapters.sim.mechanism import TICK
from domain.dynamics.cup import WALL
from domain.dynamics.settings import SimSettings
from domain.game.geometry import Geometry
from domain.game.joints import ARM, FOREARM, HAND, Joint
from domain.game.legs import ANKLE_HEIGHT

# Edits the model before compilation, to add an effect that `SimSettings` lacks. Elements are addressed by name.
SceneEdit = Callable[[mujoco.MjSpec], None]

ANKLES = ("ankle_roll", "ankle_pitch")
MOTOR_GROUP, HAND_GROUP = range(2)  # of the actuators

_STAVE_COUNT = 20
# kg m², of the geared rotors. With less, a saturated servo chatters within its play at this timestep.
_ARMATURES = (0.003, 0.003, 0.003, 0.003, 0.0005)
_TORSO_MASS = 4.7  # kg: a NAO without its right arm
_ARM_SWAY_INERTIA = 0.1  # kg m²: the arm's approximate share of `sway_inertia`
_GYRATION_SHARE = 0.3  # of the torso's inertia about the ankles that is about its own centre of mass
_FLAT_CURVE_FACTOR = 10.0  # stall torque over the torque limit, if torque does not fall with speed
_CONTACT_TIME = 0.012  # s
_SPIN_DAMPING = 2e-6  # N m s: the string resists twisting and bending
# Each link is a capsule along its x axis: from x, to x, radius, in m.
_LINKS = ((-0.005, 0.005, 0.03), (0.0, 0.06, 0.028), (-0.05, 0.0, 0.028), (0.0, -FOREARM[0], FOREARM[2]))


def build_model(sim: SimSettings, geometry: Geometry, edits: Sequence[SceneEdit] = ()) -> mujoco.MjModel:
    """Return the model, with the servos' gains and the ankles' springs unset: they depend on the start pose."""
    log_restitution = math.log(max(sim.restitution, 1e-3))
    damping_ratio = -log_restitution / math.hypot(math.pi, log_restitution)
    arm = _format_cup_xml(sim, geometry)
    links = zip(ARM, (*_LINKS, HAND), _ARMATURES, np.radians(sim.joint_play_deg), strict=True)
    for joint, (start, end, radius), armature, play in reversed(list(links)):
        axis = _format_numbers(*np.eye(3)[joint.axis])
        play_hinge = f'<joint name="{joint.name}_play" class="play" axis="{axis}" range="{-play} {play}"/>'
        arm = f"""<body name="{joint.name}" pos="{_format_numbers(*joint.offset)}">
            <joint name="{joint.name}" axis="{axis}" armature="{armature}"/>{play_hinge if play else ""}
            <geom type="capsule" fromto="{start} 0 0 {end} 0 0" size="{radius}" mass="{joint.link_mass}"/>
            {arm}</body>"""
    spec = mujoco.MjSpec.from_string(f"""<mujoco>
        <compiler angle="radian"/>
        <option timestep="{TICK}" integrator="discrete" tolerance="1e-6">
            <flag island="disable" autoreset="disable"/>
        </option>
        <default>
            <geom contype="0" conaffinity="1" friction="{sim.friction}" solref="{_CONTACT_TIME} {damping_ratio}"/>
            <default class="play">
                <joint frictionloss="{sim.play_friction}" solreflimit="{TICK} 1" solimplimit="0.99 0.99 0.001"
                    solreffriction="{TICK} 1" solimpfriction="0.99 0.99 0.001"/>
            </default>
        </default>
        <worldbody>
            <body name="torso" pos="0 0 {sim.torso_height}">{_format_torso_xml(sim)}{arm}</body>
            <body name="ball">
                <joint name="ball" type="free"/>
                <geom size="{sim.ball_radius}" mass="{sim.ball_mass}" contype="1" conaffinity="0"/>
                <site name="eyelet" pos="0 0 {sim.ball_radius}"/>
            </body>
        </worldbody>
        <tendon>
            <spatial name="string" range="0 {sim.string_length}" solreflimit="0.006 0.8" solimplimit="0.95 0.99 0.001">
                <site site="knot"/><geom geom="wrap"/><site site="eyelet"/>
            </spatial>
        </tendon>
        <equality><weld name="velcro" body1="cup" body2="ball" active="false" solref="0.006 1"/></equality>
        <actuator>
            {"".join(_format_motor_xml(sim, joint) for joint in ARM)}
            {"".join(f'<position joint="{joint.name}" group="{HAND_GROUP}"/>' for joint in ARM)}
        </actuator>
        <sensor>
            {"".join(f'<actuatorfrc actuator="{joint.name}"/>' for joint in ARM)}
            <framepos objtype="xbody" objname="ball" reftype="xbody" refname="cup"/>
            <contact body1="cup" body2="ball" data="found"/>
        </sensor>
    </mujoco>""")
    for edit_scene in edits:
        edit_scene(spec)
    model = spec.compile()
    # Air drag acts on each axis separately, because MuJoCo's fluid model would double the cost of a step.
    dof, drag = model.joint("ball").dofadr[0], sim.drag * sim.ball_mass
    model.dof_damping[dof : dof + 6], model.dof_dampingpoly[dof : dof + 3, 0] = (
        np.repeat([drag, _SPIN_DAMPING], 3),
        drag,
    )
    return model


def _format_torso_xml(sim: SimSettings) -> str:
    if not sim.sway_frequency:
        return ""
    inertia, ankle_z = max(sim.sway_inertia - _ARM_SWAY_INERTIA, 0.01), ANKLE_HEIGHT - sim.torso_height
    centre_z = ankle_z + math.sqrt((1 - _GYRATION_SHARE) * inertia / _TORSO_MASS)
    own_inertia = _format_numbers(*[_GYRATION_SHARE * inertia] * 3)
    return f"""<inertial pos="0 0 {centre_z}" mass="{_TORSO_MASS}" diaginertia="{own_inertia}"/>
        <joint name="{ANKLES[0]}" pos="0 0 {ankle_z}" axis="1 0 0"/>
        <joint name="{ANKLES[1]}" pos="0 0 {ankle_z}" axis="0 1 0"/>"""


def _format_motor_xml(sim: SimSettings, joint: Joint) -> str:
    """Return a DC motor on a 1 V supply, whose back-EMF reduces the available torque linearly with speed."""
    if sim.motor_torque:
        stall_torque, no_load_speed = joint.stall_torque * sim.motor_torque, joint.no_load_speed * sim.motor_speed
    else:
        stall_torque, no_load_speed = joint.max_torque * _FLAT_CURVE_FACTOR, joint.max_speed
    return f"""<dcmotor name="{joint.name}" joint="{joint.name}" group="{MOTOR_GROUP}" input="pos"
        nominal="1 {stall_torque} {no_load_speed}" saturation="{joint.max_torque} 0 0" controller="1 0 1 0 0 1"/>"""


def _format_cup_xml(sim: SimSettings, geometry: Geometry) -> str:
    flare, height, wall = sim.cup_rim_radius - sim.cup_base_radius, sim.cup_height, WALL
    mean_radius, stave_mass = sim.cup_base_radius + flare / 2, sim.cup_mass / (_STAVE_COUNT + 4)
    half_width = max(sim.cup_rim_radius, sim.cup_base_radius) * math.tan(math.pi / _STAVE_COUNT)
    size, staves = _format_numbers(wall / 2, half_width, math.hypot(flare, height) / 2), ""
    for angle in np.linspace(0, 2 * math.pi, _STAVE_COUNT, endpoint=False):
        rotation = Rotation.from_euler("ZY", [angle, math.atan2(flare, height)])
        centre = _format_numbers(
            (mean_radius + wall / 2) * math.cos(angle), (mean_radius + wall / 2) * math.sin(angle), height / 2
        )
        quaternion = _format_quaternion(rotation)
        staves += f'<geom type="box" size="{size}" pos="{centre}" quat="{quaternion}" mass="{stave_mass}"/>'
    mount = geometry.cup_in_wrist
    position, quaternion = _format_numbers(*mount[:, 3]), _format_quaternion(Rotation.from_matrix(mount[:, :3]))
    wrap_radius = min(mean_radius + wall, height / 2)
    return f"""<body name="cup" pos="{position}" quat="{quaternion}">
        <geom type="cylinder" size="{sim.cup_base_radius} {wall / 2}" pos="0 0 {-wall / 2}" mass="{4 * stave_mass}"/>
        {staves}
        <geom name="wrap" size="{wrap_radius}" pos="0 0 {height / 2}" mass="0" conaffinity="0"/>
        <site name="knot" pos="{_format_numbers(*geometry.knot_in_cup)}"/>
    </body>"""


def _format_quaternion(rotation: Rotation) -> str:
    return _format_numbers(*rotation.as_quat(scalar_first=True))


def _format_numbers(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)
