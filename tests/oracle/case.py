"""Builds single-node test cases with seeded inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

rng = np.random.default_rng(0)

EXTRA_OPSETS = {"com.microsoft": 1, "ai.onnx.ml": 4}


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]
    expected: list[np.ndarray] | None = None
    """Reference outputs, for a case that ONNX Runtime's CPU build cannot run."""


def make_node_case(
    op: str, inputs: Sequence[np.ndarray | None], outputs: int | str = 1, opset: int = 21, **attributes: Any
) -> Case:
    """`op` may start with a domain. `outputs` is a count, or a pattern such as "x--x" where "-" omits an output."""
    domain, _, name = op.rpartition(".")
    feeds = {f"input_{index}": np.asarray(value) for index, value in enumerate(inputs) if value is not None}
    pattern = "x" * outputs if isinstance(outputs, int) else outputs
    output_names = [f"output_{index}" if flag == "x" else "" for index, flag in enumerate(pattern)]
    input_names = [f"input_{index}" if value is not None else "" for index, value in enumerate(inputs)]
    graph = helper.make_graph(
        [helper.make_node(name, input_names, output_names, domain=domain, **attributes)],
        name,
        [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feeds.items()],
        [onnx.ValueInfoProto(name=output_name) for output_name in output_names if output_name],
    )
    opsets = [helper.make_opsetid(*entry) for entry in {"": opset, **EXTRA_OPSETS}.items()]
    return Case(name, helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds)


def convert_inputs_to_initializers(case: Case) -> Case:
    """Returns `case` with all inputs but the first as initializers, to test the code paths for constant inputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    first_name, *constant_names = case.inputs
    model.graph.initializer.extend(numpy_helper.from_array(case.inputs[name], name) for name in constant_names)
    del model.graph.input[1:]
    return Case(case.name + "_stored", model, {first_name: case.inputs[first_name]}, case.expected)


def sample_floats(*shape: int, low: float = -1, high: float = 1) -> np.ndarray:
    return rng.uniform(low, high, shape).astype(np.float32)


def sample_integers(dtype: type, low: int, high: int, *shape: int) -> np.ndarray:
    return rng.integers(low, high, shape).astype(dtype)


def make_f32(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


def make_i64(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def make_i32(*values: int) -> np.ndarray:
    return np.array(values, np.int32)
