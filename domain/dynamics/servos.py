"""Position servos with speed and torque limits, the play between each motor and its link, and the torso's sway."""

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.game.joints import ARM

JOINT_COUNT = len(ARM)
ARM_STATE = np.dtype(
    [
        ("motor_angles", float, JOINT_COUNT),  # rad
        ("motor_speeds", float, JOINT_COUNT),  # rad/s
        ("gaps", float, JOINT_COUNT),  # rad: link angle minus motor angle
        ("link_speeds", float, JOINT_COUNT),  # rad/s
        ("references", float, JOINT_COUNT),  # rad, after the servo lag
        ("efforts", float, JOINT_COUNT),  # s: the integral of (torque / maximum torque)² over the last call
        ("lean", float, 2),  # rad, of the torso about the x and y axes
        ("lean_speeds", float, 2),  # rad/s
        ("inertias", float, (JOINT_COUNT, JOINT_COUNT)),  # kg m²: the lower triangle of the mass matrix
        ("gravity_torques", float, JOINT_COUNT),  # N m
        ("momenta", float, (JOINT_COUNT, 2)),  # kg m²: angular momentum about the ankles per unit of joint speed
    ]
)

_MAX_TORQUES = np.array([joint.max_torque for joint in ARM])
_GAIN = 40.0  # 1/s: proportional gain from position error to speed
_MANUAL_TORQUE_FACTOR = 10.0  # torque limit of a guiding hand, relative to the motor's


@compile_allocating_kernel
def track_reference(
    arm: Record, world: Record, reference: Floats, stiffness: float, dt: float
) -> tuple[Floats, Floats]:
    """Advance `arm` along `reference` (T, 5), in rad, with one row for each tick of `dt` s.

    Return the link angles (T + 1, 5) and the torso's lean (T + 1, 2), in rad, beginning with the current ones. At a
    `stiffness` of 0, a hand or gear friction moves the link itself, so neither play nor sway is excited.
    """
    angles, speed_changes = np.empty((len(reference) + 1, JOINT_COUNT)), np.zeros((JOINT_COUNT, len(reference)))
    for joint in range(JOINT_COUNT):
        _track_joint(arm, world, joint, reference, stiffness, dt, angles, speed_changes)
    leans, rate, damping = np.zeros((len(angles), 2)), world.sway_rate, world.sway_damping
    for axis in range(2 if rate else 0):
        lean, speed, excitation = arm.lean[axis], arm.lean_speeds[axis], (stiffness > 0) / world.sway_inertia
        leans[0, axis] = lean
        for tick in range(len(reference)):
            reaction = 0.0
            for joint in range(JOINT_COUNT):
                reaction += arm.momenta[joint, axis] * speed_changes[joint, tick]
            speed -= excitation * reaction + rate * dt * (rate * lean + 2 * damping * speed)
            lean += speed * dt
            leans[tick + 1, axis] = lean
        arm.lean[axis], arm.lean_speeds[axis] = lean, speed
    return angles, leans


@compile_kernel
def _track_joint(
    arm: Record,
    world: Record,
    joint: int,
    reference: Floats,
    stiffness: float,
    dt: float,
    angles: Floats,
    speed_changes: Floats,
) -> None:
    """Write the link's `angles[:, joint]` (T + 1,) in rad, and its `speed_changes[joint]` (T,), in rad/s.

    The motor and its link are two masses, which meet inelastically at either end of the play.
    """
    motor_angle, motor_speed, lagged = arm.motor_angles[joint], arm.motor_speeds[joint], arm.references[joint]
    gap, link_speed, effort = arm.gaps[joint], arm.link_speeds[joint], 0.0
    offset = world.offsets[joint]
    rotor, link, play = world.rotor_inertias[joint], arm.inertias[joint, joint], world.play[joint]
    max_speed, gravity_change = world.max_speeds[joint], arm.gravity_torques[joint] * dt / link
    stall_torque, no_load_speed = world.stall_torques[joint] if stiffness else np.inf, world.no_load_speeds[joint]
    limit = _MAX_TORQUES[joint] * (stiffness if stiffness else _MANUAL_TORQUE_FACTOR)
    friction, smoothing, rate = world.play_friction * dt, dt / (dt + world.servo_lag), 1 / dt
    angles[0, joint] = motor_angle + gap
    for other in range(joint if play else 0):  # a proximal joint's acceleration throws the link across its play
        coupling = arm.inertias[joint, other] / link
        for tick in range(len(reference)):
            speed_changes[joint, tick] -= coupling * speed_changes[other, tick]
    for tick in range(len(reference)):
        free_speed = link_speed + (speed_changes[joint, tick] - gravity_change)
        low, high = ((-play - gap) * rate, (play - gap) * rate) if stiffness else (0.0, 0.0)
        reference_change = smoothing * (reference[tick, joint] - lagged)
        error = lagged - (motor_angle - offset if stiffness else motor_angle + gap)
        target_speed = _clip(reference_change * rate + _GAIN * error, -max_speed, max_speed)

        # The torque that reaches `target_speed` in one tick, within the motor's curve and its current limit.
        slip = _compute_slip(free_speed - target_speed, friction / link, low, high)
        required = (rotor * (target_speed - motor_speed) + link * (target_speed + slip - free_speed)) * rate
        speed_fraction = motor_speed / no_load_speed if stiffness else 0.0
        torque = _clip(required, -stall_torque * (1 + speed_fraction), stall_torque * (1 - speed_fraction))
        torque = _clip(torque, -limit, limit)
        if torque == required:
            motor_speed = target_speed
        else:
            momentum = rotor * motor_speed + torque * dt
            slip = _compute_slip(free_speed - momentum / rotor, friction / link + friction / rotor, low, high)
            motor_speed = (momentum + link * (free_speed - slip)) / (rotor + link)

        speed_changes[joint, tick], link_speed = motor_speed + slip - link_speed, motor_speed + slip
        motor_angle, gap, lagged = motor_angle + motor_speed * dt, gap + slip * dt, lagged + reference_change
        angles[tick + 1, joint], effort = motor_angle + gap, effort + torque * torque
    arm.motor_angles[joint], arm.motor_speeds[joint], arm.references[joint] = motor_angle, motor_speed, lagged
    arm.gaps[joint], arm.link_speeds[joint] = gap, link_speed
    arm.efforts[joint] = effort * dt / _MAX_TORQUES[joint] ** 2 if stiffness else 0.0


@compile_kernel
def _compute_slip(free_slip: float, friction_change: float, low: float, high: float) -> float:
    """Return the link's speed relative to the motor after friction and the ends of the play, all in rad/s."""
    return _clip(free_slip - _clip(free_slip, -friction_change, friction_change), low, high)


@compile_kernel
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
