"""Loads an ONNX model as a policy: one observation in, one action out."""

import hashlib
import math
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

from application.external_policy import ExternalPolicy
from domain.arrays import Floats32
from domain.errors import InputError

_FLOAT_TYPES = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)
_ACTION_NAMES = ("action", "actions")
_FATAL_SEVERITY = 4  # of ONNX Runtime's log; its errors are also raised


def load_model_policy(path: Path) -> ExternalPolicy:
    """Load the model at `path`, with any external weights. Raise `InputError` if it is not a feedforward policy."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. Check --policy.")
    try:
        model = onnx.load(path, format="protobuf")
        content = model.SerializeToString()
        session = _create_session(content)
    except Exception as error:  # protobuf, onnx and ONNX Runtime have no common base class
        raise InputError(f"Cannot load {path} as an ONNX model: {' '.join(str(error).split()):.300}") from error
    source, output = _find_input(model.graph, path), _find_output(model.graph, path)
    dtype, shape = helper.tensor_dtype_to_np_dtype(source.type.tensor_type.elem_type), _get_input_shape(source)

    def select_action(observation: Floats32) -> Any:
        if -1 not in shape and math.prod(shape) != observation.size:
            raise InputError(
                f"{path} takes an input of shape {shape}, but an observation has {observation.size} values. "
                "Use the settings that it was trained with: its run, --config, --set or --env."
            )
        return session.run([output.name], {source.name: observation.astype(dtype).reshape(shape)})[0]

    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return ExternalPolicy(str(path), select_action, metadata=metadata, digest=hashlib.sha256(content).hexdigest())


def _create_session(content: bytes) -> Any:
    """Return ONNX Runtime's session, or the slower reference evaluator on a Python for which it has no build."""
    if not find_spec("onnxruntime"):
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(content)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it uploads usage data unless this precedes the import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle pool threads busy-wait, and would compete with the robot's samplers
    options.log_severity_level = _FATAL_SEVERITY
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def _find_input(graph: onnx.GraphProto, path: Path) -> onnx.ValueInfoProto:
    constant_names = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constant_names]
    if len(inputs) != 1:
        names = [value.name for value in inputs]
        raise InputError(f"{path} must have one input, the observation, but has {len(inputs)}: {names!s:.120}.")
    return _require_floats(inputs[0], path)


def _find_output(graph: onnx.GraphProto, path: Path) -> onnx.ValueInfoProto:
    """Return the output that is named like an action, or else the first."""
    if not graph.output:
        raise InputError(f"{path} must have an output, the action.")
    return _require_floats(min(graph.output, key=lambda value: value.name.lower() not in _ACTION_NAMES), path)


def _require_floats(value: onnx.ValueInfoProto, path: Path) -> onnx.ValueInfoProto:
    if value.type.tensor_type.elem_type not in _FLOAT_TYPES:
        raise InputError(f"The tensor {value.name!r:.60} of {path} must be of type float16, float32 or float64.")
    return value


def _get_input_shape(source: onnx.ValueInfoProto) -> tuple[int, ...]:
    """Return the shape for one observation. A dynamic axis has size 1, except for the last one, which is -1."""
    sizes = [max(axis.dim_value, 0) for axis in source.type.tensor_type.shape.dim] or [0, 0]
    return *(size or 1 for size in sizes[:-1]), sizes[-1] or -1
