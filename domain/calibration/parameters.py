"""The parameters of the ball's process and measurement models, as one vector (19,) in SI units and rad."""

import attrs
import numpy as np
from scipy.spatial.transform import Rotation

from domain.arrays import Floats
from domain.game.geometry import Geometry, compute_axis_and_knot_angle, compute_cup_rotation
from domain.game.joints import EFFECTOR_OFFSET
from domain.game.kinematics import from_local
from domain.game.rig import OBSERVER_KEYS, Model, Rig

# The sway's compliance is 1 / `sway_inertia`, or 0 for a rigid torso. The lean is proportional to it.
STRING, DRAG, LATENCY, RANGE_BIAS, SWAY_FREQUENCY, SWAY_DAMPING, SWAY_COMPLIANCE = range(7)
SWAY = slice(SWAY_FREQUENCY, SWAY_COMPLIANCE + 1)
CUP_BASE, CUP_TURN, OBSERVER_POSITION, OBSERVER_TURN = (slice(first, first + 3) for first in (7, 10, 13, 16))
SHARED_COUNT = 7  # the parameters before this index are common to all segments
PARAMETER_COUNT = 19
GEOMETRY_INDICES = np.r_[STRING, RANGE_BIAS, SHARED_COUNT:PARAMETER_COUNT]  # those that `to_geometry` reads

# Prior standard deviations. `CUP_TURN` is a rotation vector from the measured mount, in the effector frame.
PRIOR_STD = np.array([0.03, 0.1, 0.1, 0.05, 1.4, 0.03, 0.8, *np.repeat([0.005, np.radians(4), 0.05, np.radians(5)], 3)])
DRIFT_STD = np.repeat([0.004, np.radians(2), 0.04, np.radians(3)], 3)  # of the parameters that are not shared

_KNOT_PRIOR_STD = 0.004  # m
_OBSERVER_FIELDS = [key for keys in OBSERVER_KEYS.values() for key in keys]
_BOUND_MARGIN = 1e-4  # keeps a finite-difference step within each setting's bounds
_DEFAULTS = Model()
_MIN_SWAY_FREQUENCY = 1.0  # Hz


def _compute_bounds() -> Floats:
    rig, model = (
        {key: field.metadata["within"] for key, field in attrs.fields_dict(owner).items() if field.metadata}
        for owner in (Rig, Model)
    )
    shared = [rig["string_length"], model["drag"], model["tracker_latency"], model["range_bias"]]
    sway = [(_MIN_SWAY_FREQUENCY, model["sway_frequency"][1]), model["sway_damping"], (0, 1 / model["sway_inertia"][0])]
    observer = [rig[key] for key in _OBSERVER_FIELDS]
    mount = [rig["cup_base"]] * 3 + [(-np.pi, np.pi)] * 3
    bounds = np.array([*shared, *sway, *mount, *observer[:3], *np.radians(observer[3:])])
    return np.asarray(bounds + np.array([_BOUND_MARGIN, -_BOUND_MARGIN])).T


MINIMUM, MAXIMUM = _compute_bounds()


def clip_to_bounds(values: Floats) -> Floats:
    """Clip parameter vectors `values` (..., 19) to the valid ranges of the corresponding settings."""
    return np.asarray(values.clip(MINIMUM, MAXIMUM))


def to_vector(measured_rig: Rig, model: Model) -> Floats:
    rig = model.apply_to_rig(measured_rig)
    rotation = (
        compute_cup_rotation(rig.cup_axis, rig.knot_angle_deg)
        @ compute_cup_rotation(measured_rig.cup_axis, measured_rig.knot_angle_deg).T
    )
    shared = [rig.string_length, model.drag, model.tracker_latency, model.range_bias]
    compliance = 1 / model.sway_inertia if model.sway_frequency else 0.0
    sway = [model.sway_frequency or _DEFAULTS.sway_frequency, model.sway_damping, compliance]
    observer = [getattr(rig, key) for key in _OBSERVER_FIELDS]
    mount = [*rig.cup_base, *Rotation.from_matrix(rotation).as_rotvec()]
    return clip_to_bounds(np.array([*shared, *sway, *mount, *observer[:3], *np.radians(observer[3:])]))


def to_geometry(values: Floats, measured_rig: Rig) -> Geometry:
    rotation = Rotation.from_rotvec(values[CUP_TURN]).as_matrix()
    axis, knot_angle = compute_axis_and_knot_angle(
        rotation @ compute_cup_rotation(measured_rig.cup_axis, measured_rig.knot_angle_deg)
    )
    observer = [*values[OBSERVER_POSITION].tolist(), *np.degrees(values[OBSERVER_TURN]).tolist()]
    rig = attrs.evolve(
        measured_rig,
        string_length=float(values[STRING]),
        cup_base=tuple(values[CUP_BASE].tolist()),
        cup_axis=axis,
        knot_angle_deg=knot_angle,
        **dict(zip(_OBSERVER_FIELDS, observer, strict=True)),
    )
    return Geometry(rig, float(values[RANGE_BIAS]))


def to_model(values: Floats, measured_rig: Rig, model: Model) -> Model:
    rig, inertia = to_geometry(values, measured_rig).rig, float(1 / values[SWAY_COMPLIANCE])
    is_rigid = inertia > attrs.fields(Model).sway_inertia.metadata["within"][1]
    return attrs.evolve(
        model,
        string_length=rig.string_length,
        drag=float(values[DRAG]),
        tracker_latency=float(values[LATENCY]),
        range_bias=float(values[RANGE_BIAS]),
        sway_frequency=0.0 if is_rigid else float(values[SWAY_FREQUENCY]),
        sway_damping=float(values[SWAY_DAMPING]),
        sway_inertia=_DEFAULTS.sway_inertia if is_rigid else inertia,
        cup_base=rig.cup_base,
        cup_axis=rig.cup_axis,
        knot_angle_deg=(rig.knot_angle_deg,),
        observer_position=tuple(values[OBSERVER_POSITION].tolist()),
        observer_turn_deg=tuple(np.degrees(values[OBSERVER_TURN]).tolist()),
    )


def build_prior_rows(measured_rig: Rig) -> Floats:
    """Return the matrix (22, 19) that normalizes a deviation from the prior. The last rows are the measured knot's."""
    lever = compute_knot_in_effector(Geometry(measured_rig)) - measured_rig.cup_base
    knot_rows = np.zeros((3, PARAMETER_COUNT))
    knot_rows[:, CUP_BASE], knot_rows[:, CUP_TURN] = np.eye(3), np.cross(np.eye(3), lever).T
    return np.vstack([np.diag(1 / PRIOR_STD), knot_rows / _KNOT_PRIOR_STD])


def compute_knot_in_effector(geometry: Geometry) -> Floats:
    return from_local(geometry.cup_in_wrist, geometry.knot_in_cup) - EFFECTOR_OFFSET
