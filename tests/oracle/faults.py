"""Injects seeded faults into an ONNX model, and obfuscates the result by renaming and optimizing it."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.oracle import peer


@dataclass
class InjectionSite:
    graph: onnx.GraphProto
    node: onnx.NodeProto
    constants: dict[str, np.ndarray]

    def find_weight(self, index: int) -> np.ndarray | None:
        value = self.constants.get(self.node.input[index]) if index < len(self.node.input) else None
        return value if value is not None and value.dtype == np.float32 and value.size > 0 else None

    def set_weight(self, index: int, value: np.ndarray) -> bool:
        """Sets input `index` to a new initializer, because other nodes may share the existing one."""
        self.node.input[index] = f"injected{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), self.node.input[index]))
        return True

    def get_attribute(self, name: str, default: object = None) -> object:
        return next((helper.get_attribute_value(a) for a in self.node.attribute if a.name == name), default)

    def set_attribute(self, name: str, value: object) -> bool:
        other_attributes = [attribute for attribute in self.node.attribute if attribute.name != name]
        del self.node.attribute[:]
        self.node.attribute.extend([*other_attributes, helper.make_attribute(name, value)])
        return True


def make_weight_fault(
    op_types: str, index: int, transform: Callable[[np.ndarray], np.ndarray]
) -> Callable[[InjectionSite], bool]:
    def apply_fault(site: InjectionSite) -> bool:
        weight = site.find_weight(index) if site.node.op_type in op_types.split() else None
        changed = None if weight is None else transform(weight)
        if changed is None or changed.shape != weight.shape or np.array_equal(changed, weight):
            return False
        return site.set_weight(index, changed)

    return apply_fault


def scale_largest_slice(weight: np.ndarray) -> np.ndarray:
    changed = weight.copy()
    if weight.ndim > 0:
        changed[np.abs(weight).reshape(len(weight), -1).sum(1).argmax()] *= 1.5
    return changed


def change_operator(site: InjectionSite) -> bool:
    replacements = {"Relu": "LeakyRelu", "Add": "Sub", "Erf": "Tanh", "HardSigmoid": "Sigmoid", "HardSwish": "Relu"}
    replacements |= {"Sigmoid": "Tanh", "GlobalAveragePool": "GlobalMaxPool", "Gelu": "Relu"}
    if site.node.op_type not in replacements:
        return False
    site.node.op_type = replacements[site.node.op_type]
    del site.node.attribute[:]
    return True


def shift_padding(site: InjectionSite) -> bool:
    pads = site.get_attribute("pads", [])
    if site.node.op_type not in ("Conv", "MaxPool") or len(pads) != 4 or pads[0] == 0:
        return False
    return site.set_attribute("pads", [pads[0] - 1, pads[1] - 1, pads[2] + 1, pads[3] + 1])


def make_attribute_fault(
    op_types: str, name: str, transform: Callable[[InjectionSite], object]
) -> Callable[[InjectionSite], bool]:
    return lambda site: site.node.op_type in op_types.split() and site.set_attribute(name, transform(site))


def change_resize(site: InjectionSite) -> bool:
    if site.node.op_type != "Resize":
        return False
    return site.set_attribute("mode", "linear") and site.set_attribute("coordinate_transformation_mode", "half_pixel")


FAULTS: dict[str, Callable[[InjectionSite], bool]] = {
    "scaled weight": make_weight_fault("Conv MatMul Gemm ConvTranspose", 1, lambda weight: weight * np.float32(1.02)),
    "one slice of a weight": make_weight_fault("Conv MatMul Gemm", 1, scale_largest_slice),
    "flipped weight": make_weight_fault("Conv ConvTranspose", 1, lambda weight: weight[..., ::-1, ::-1]),
    "transposed weight": make_weight_fault("Conv MatMul Gemm", 1, lambda weight: np.swapaxes(weight, -1, -2)),
    "bias": make_weight_fault(
        "Conv BatchNormalization LayerNormalization Gemm", 2, lambda bias: bias + np.float32(0.05)
    ),
    "added constant": make_weight_fault("Add", 0, lambda bias: bias + np.float32(0.05)),
    "factor": make_weight_fault("Mul Div", 1, lambda factor: factor * np.float32(1.1)),
    "operator": change_operator,
    "padding side": shift_padding,
    "softmax axis": make_attribute_fault("Softmax", "axis", lambda site: 0 if site.get_attribute("axis") == 1 else 1),
    "epsilon": make_attribute_fault("BatchNormalization LayerNormalization", "epsilon", lambda _: 1e-3),
    "slope": make_attribute_fault("HardSigmoid", "alpha", lambda site: site.get_attribute("alpha", 0.2) * 1.2),
    "resize": change_resize,
}


def inject_fault(model: onnx.ModelProto, rng: random.Random) -> tuple[str, onnx.NodeProto]:
    """Returns the kind of fault and the modified node, which is one whose output depends on the input values."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    input_dependent = {value.name for value in graph.input} - set(constants)
    nodes = []
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type != "Shape" and input_dependent.intersection(node.input):
            input_dependent.update(node.output)
            nodes.append(node)
    for kind in rng.sample(list(FAULTS), len(FAULTS)):
        for node in rng.sample(nodes, len(nodes)):
            if FAULTS[kind](InjectionSite(graph, node, constants)):
                return kind, node
    raise ValueError("no kind of fault in FAULTS applies to any node of the model")


def randomize_names(model: onnx.ModelProto, rng: random.Random) -> None:
    """Renames every node, and every tensor except the graph's inputs and outputs."""
    graph = model.graph
    names = {value.name: value.name for value in (*graph.input, *graph.output)} | {"": ""}

    def get_random_name(name: str) -> str:
        return names.setdefault(name, f"t{rng.getrandbits(48):x}")

    del graph.value_info[:]
    for tensor in graph.initializer:
        tensor.name = get_random_name(tensor.name)
    for node in graph.node:
        node.name = f"n{rng.getrandbits(48):x}"
        node.input[:] = [get_random_name(name) for name in node.input]
        node.output[:] = [get_random_name(name) for name in node.output]
        del node.metadata_props[:]


def save_optimized(model: onnx.ModelProto, path: Path) -> None:
    """Saves `model` after ONNX Runtime's constant folding and fusions, but without its layout optimizations."""
    options = peer.onnxruntime.SessionOptions()
    options.graph_optimization_level = peer.onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    options.log_severity_level = 3
    peer.onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
