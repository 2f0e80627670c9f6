"""Serializes a policy as an ONNX graph: normalizer, perceptron, tanh, and scaling to the task's action bounds."""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from domain.arrays import Floats32
from domain.gym_trajectory import TaskSpace
from domain.learning.policy import NetworkPolicy

_INPUT, _OUTPUT = "observation", "action"
_OPSET = 13  # supported by old runtimes


def serialize_policy(policy: NetworkPolicy, space: TaskSpace, metadata: Mapping[str, str]) -> bytes:
    """Return a model that maps (batch, observations) to (batch, actions) in the task's units."""
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def append_node(operator: str, name: str, **operands: np.ndarray) -> None:
        tensors = {f"{name}_{role}": values for role, values in operands.items()}
        constants.extend(
            numpy_helper.from_array(np.asarray(values, np.float32), key) for key, values in tensors.items()
        )
        nodes.append(helper.make_node(operator, [nodes[-1].output[0] if nodes else _INPUT, *tensors], [name], name))

    append_node("Sub", "centred", mean=policy.normalizer.shift)
    append_node("Mul", "normalised", scale=policy.normalizer.scale)
    for layer, (weights, biases) in enumerate(policy.actor.layers):
        if layer:
            append_node("LeakyRelu", f"hidden_{layer}")
        append_node("Gemm", f"layer_{layer + 1}", weights=weights[0].numpy().T, biases=biases[0, :, 0].numpy())
    append_node("Tanh", "unit_action")
    append_node("Mul", "stretched", half_range=(space.high - space.low) / 2)
    append_node("Add", "shifted", middle=(space.high + space.low) / 2)
    append_node("Max", "floored", low=space.low)  # rounding can exceed a bound
    append_node("Min", _OUTPUT, high=space.high)

    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]
        for name, size in ((_INPUT, space.observation_size), (_OUTPUT, len(space.low)))
    )
    graph = helper.make_graph(nodes, "policy", inputs, outputs, constants)
    model = helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", _OPSET)], producer_name="naocup"
    )
    helper.set_model_props(model, dict(metadata))
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def run_model(model: bytes, observations: Floats32) -> Floats32:
    """Evaluate `model` on `observations` (N, observations) with ONNX's reference runtime."""
    (actions,) = ReferenceEvaluator(model).run(None, {_INPUT: observations})
    return np.asarray(actions, np.float32)
