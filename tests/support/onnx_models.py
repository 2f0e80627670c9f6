"""Small ONNX models, as another library would export them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def write_linear_model(path, weights, input_shape=None, extra_inputs=(), **save_options):
    """Write a model whose outputs are `value`, which is not an action, and `actions = obs @ weights`."""
    element_type = helper.np_dtype_to_tensor_dtype(np.asarray(weights).dtype)
    shape = ["batch", len(weights)] if input_shape is None else input_shape
    graph = helper.make_graph(
        [helper.make_node("Identity", ["obs"], ["value"]), helper.make_node("MatMul", ["obs", "weights"], ["actions"])],
        "linear",
        [helper.make_tensor_value_info(name, element_type, shape) for name in ("obs", *extra_inputs)],
        [helper.make_tensor_value_info(name, element_type, None) for name in ("value", "actions")],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)]), path, **save_options)
    return path
