"""Cases for the com.microsoft operators on block-quantized weights, and mixtures of experts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import ml_dtypes
import numpy as np
from onnx import numpy_helper

from tests.oracle.case import Case, make_i32, make_i64, make_node_case, sample_floats, sample_integers

EXPERT_COUNT, HIDDEN_SIZE, INTERMEDIATE_SIZE, TOKEN_COUNT = 4, 64, 32, 6


def store_custom_types(case: Case) -> Case:
    """Turns the inputs whose types NumPy lacks into initializers, since ONNX Runtime cannot be fed those."""
    names = [name for name, value in case.inputs.items() if value.dtype.type.__module__ == "ml_dtypes"]
    graph = case.model.graph
    graph.initializer.extend(numpy_helper.from_array(case.inputs[name], name) for name in names)
    for graph_input in [value for value in graph.input if value.name in names]:
        graph.input.remove(graph_input)
    return replace(case, inputs={name: value for name, value in case.inputs.items() if name not in names})


def pack_bits(codes: np.ndarray, bits: int) -> np.ndarray:
    fields = (codes[..., None] >> np.arange(bits)) & 1
    return np.packbits(fields.reshape(*codes.shape[:-1], -1).astype(np.uint8), -1, bitorder="little")


def generate_gather_cases() -> Iterator[Case]:
    def make_case(inputs: list[Any], **attributes: Any) -> Case:
        return store_custom_types(make_node_case("com.microsoft.GatherBlockQuantized", inputs, **attributes))

    indices = make_i64(3, -1, 0, 400, -401, 3).reshape(2, 3)
    for bits, width, has_zero_points, dtype in product([2, 4, 8], [48, 40], [False, True], [np.float32, np.float16]):
        zero_points = pack_bits(sample_integers(np.uint8, 0, 2**bits, 400, 3), bits) if has_zero_points else None
        inputs = [
            pack_bits(sample_integers(np.uint8, 0, 2**bits, 400, width), bits),
            indices,
            sample_floats(400, 3).astype(dtype),
        ]
        yield make_case([*inputs, zero_points], bits=bits, block_size=16)

    shape = (19, 32, 35)
    for gather_axis, quantize_axis in product([0, 1, -1], repeat=2):
        axes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis}
        block_shape = list(shape)
        block_shape[quantize_axis] = -(-shape[quantize_axis] // 16)
        for dtype, low in [(ml_dtypes.int4, -8), (ml_dtypes.uint4, 0)]:
            inputs = [
                sample_integers(dtype, low, low + 16, *shape),
                make_i32(18, -2, 99, 1),
                sample_floats(*block_shape),
            ]
            yield make_case(inputs, block_size=16, **axes)
            yield make_case([*inputs, sample_integers(dtype, low, low + 16, *block_shape)], block_size=16, **axes)
        yield make_case(
            [sample_floats(*shape).astype(ml_dtypes.float8_e4m3fn), np.int64(17), sample_floats(*block_shape)],
            block_size=16,
            **axes,
        )
    for dtype in (ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float4_e2m1fn):
        data = (sample_floats(400, 34) * 5).astype(dtype)
        for scale_shape, block_size in [((400, 1), 0), ((1, 1), 0), ((1, 3), 16)]:
            yield make_case([data, indices, sample_floats(*scale_shape)], block_size=block_size)


def generate_bnb4_cases() -> Iterator[Case]:
    for quant_type, (k, n, block_size) in product([0, 1], [(64, 19, 16), (35, 7, 32), (96, 700, 256)]):
        weight = [sample_integers(np.uint8, 0, 256, -(-k * n // 2)), sample_floats(-(-k * n // block_size))]
        attributes = {"K": k, "N": n, "block_size": block_size, "quant_type": quant_type}
        yield make_node_case("com.microsoft.MatMulBnb4", [sample_floats(2, 3, k), *weight], **attributes)


@dataclass(frozen=True)
class Layer:
    """One linear layer for all experts. `values` is the dequantized weight."""

    values: np.ndarray
    stored: np.ndarray
    bias: np.ndarray
    scales: np.ndarray | None = None
    zero_points: np.ndarray | None = None
    global_scale: np.ndarray | None = None


def make_layer(output_size: int, input_size: int, has_zero_points: bool, attributes: dict[str, Any]) -> Layer:
    shape = (EXPERT_COUNT, output_size, input_size)
    bias = sample_floats(*shape[:2])
    quant_type, block_size = attributes.get("quant_type"), attributes.get("block_size", 0)
    if quant_type is None:
        values = sample_floats(*shape) / 4
        return Layer(values, values, bias)
    if quant_type == "fp8":
        stored = sample_floats(*shape).astype(ml_dtypes.float8_e4m3fn)
        if not block_size:
            scale = sample_floats(EXPERT_COUNT) / 4
            return Layer(stored.astype(np.float32) * scale[:, None, None], stored, bias, global_scale=scale)
        scales = sample_floats(EXPERT_COUNT, -(-output_size // block_size), -(-input_size // block_size)) / 4
        expanded = scales.repeat(block_size, 1).repeat(block_size, 2)[:, :output_size, :input_size]
        return Layer(stored.astype(np.float32) * expanded, stored, bias, scales)

    bits = attributes.get("expert_weight_bits", 4)
    codes = sample_integers(np.uint8, 0, 2**bits, *shape)
    scale_shape = (*shape[:2], input_size // block_size) if block_size else shape[:2]

    def expand_blocks(parameter: np.ndarray) -> np.ndarray:
        return parameter.repeat(block_size, 2) if block_size else parameter[..., None]

    if quant_type == "int":
        scales = sample_floats(*scale_shape) / 2 ** (bits + 1)
        zero_points = (
            sample_integers(np.uint8, 0, 2**bits, *scale_shape)
            if has_zero_points
            else np.full(scale_shape, 2 ** (bits - 1))
        )
        values = (codes.astype(np.float32) - expand_blocks(zero_points)) * expand_blocks(scales)
        return Layer(
            values, pack_bits(codes, bits), bias, scales, pack_bits(zero_points, bits) if has_zero_points else None
        )
    scales, scale = 2.0 ** sample_integers(int, -5, -2, *scale_shape), sample_floats(EXPERT_COUNT)
    values = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float32) * expand_blocks(scales) * scale[:, None, None]
    stored = pack_bits(codes if attributes.get("weights_prepacked") == 1 else codes.swapaxes(1, 2), 4)
    scale_type = ml_dtypes.float8_e8m0fnu if quant_type == "fp4" else ml_dtypes.float8_e4m3fn
    return Layer(values, stored, bias, scales.astype(scale_type), global_scale=scale)


def apply_activation(gate: np.ndarray, linear: np.ndarray | float, attributes: dict[str, Any]) -> np.ndarray:
    kind = attributes["activation_type"]
    if kind == "swiglu":
        limit = attributes["swiglu_limit"]
        if not attributes.get("swiglu_limit_after_activation"):
            gate = np.minimum(gate, limit)
        gate = np.minimum(gate / (1 + np.exp(-attributes["activation_alpha"] * gate)), limit)
        return gate * (np.clip(linear, -limit, limit) + attributes["activation_beta"])
    gelu = gate * (1 + np.tanh(np.sqrt(2 / np.pi) * (gate + 0.044715 * gate**3))) / 2
    return {"geglu": gelu, "silu": gate / (1 + np.exp(-gate)), "relu2": np.maximum(gate, 0) ** 2}[kind] * linear


def compute_mixture(x: np.ndarray, logits: np.ndarray, layers: list[Layer], attributes: dict[str, Any]) -> np.ndarray:
    result = np.zeros(x.shape)
    for token, row in enumerate(logits.astype(np.float64)):
        experts = np.argsort(-row)[:2]
        weights = np.exp(row[experts]) / np.exp(row[experts] if attributes["normalize_routing_weights"] else row).sum()
        for expert, weight in zip(experts, weights, strict=True):
            gate, *linear = [layer.values[expert] @ x[token] + layer.bias[expert] for layer in layers[::2]]
            if fusion := attributes.get("swiglu_fusion"):
                gate, *linear = (gate[::2], gate[1::2]) if fusion == 1 else np.split(gate, 2)
            hidden = apply_activation(gate, linear[0] if linear else 1, attributes)
            result[token] += weight * (layers[1].values[expert] @ hidden + layers[1].bias[expert])
    return result.astype(np.float32)


def make_mixture_case(features: str = "", **attributes: Any) -> Case:
    """With the feature "numpy", NumPy computes the expected output. A `quant_type` selects QMoE."""
    attributes.setdefault("normalize_routing_weights", 0)
    sizes = [
        (INTERMEDIATE_SIZE * (2 if "swiglu_fusion" in attributes else 1), HIDDEN_SIZE),
        (HIDDEN_SIZE, INTERMEDIATE_SIZE),
    ]
    sizes += sizes[:1] if "fc3" in features else []
    layers = [make_layer(*size, "zero_points" in features, attributes) for size in sizes]
    x = sample_floats(TOKEN_COUNT, HIDDEN_SIZE)
    logits = sample_floats(TOKEN_COUNT, EXPERT_COUNT) * (0 if "ties" in features else 2)
    inputs = [x.reshape(2, -1, HIDDEN_SIZE), logits] + [None] * 15
    for index, layer in enumerate(layers):
        stored = layer.stored.reshape(EXPERT_COUNT, sizes[index][1], -1) if "legacy" in features else layer.stored
        if "quant_type" not in attributes:
            inputs[2 + 2 * index : 4 + 2 * index] = stored, layer.bias
            continue
        inputs[2 + 3 * index : 5 + 3 * index] = stored, layer.scales, layer.bias
        inputs[11 + index] = layer.zero_points
        if layer.global_scale is not None:
            inputs[15 + index] = layer.global_scale
    if "router_weights" in features:
        inputs[14] = sample_floats(TOKEN_COUNT, EXPERT_COUNT, low=0.1)
    while inputs[-1] is None:
        inputs.pop()
    case = make_node_case(
        "com.microsoft." + ("QMoE" if "quant_type" in attributes else "MoE"), inputs, k=2, **attributes
    )
    if "numpy" in features:
        case = replace(case, expected=[compute_mixture(x, logits, layers, attributes).reshape(inputs[0].shape)])
    return store_custom_types(case)


def generate_mixture_cases() -> Iterator[Case]:
    swiglu = {"activation_type": "swiglu", "activation_alpha": 1.702, "activation_beta": 1.0, "swiglu_limit": 0.7}
    for kind, normalizes in product([{}, {"quant_type": "int"}], [0, 1]):
        for activation in ("relu", "gelu", "silu", "identity"):
            yield make_mixture_case(activation_type=activation, normalize_routing_weights=normalizes, **kind)
        for features in ("", "ties"):
            yield make_mixture_case(features, swiglu_fusion=1, normalize_routing_weights=normalizes, **swiglu, **kind)
        if kind:
            yield make_mixture_case("router_weights", normalize_routing_weights=normalizes, **kind)
    yield make_mixture_case("legacy", swiglu_fusion=1, **swiglu)
    # ONNX Runtime's QMoE returns a different result for the legacy shapes if the weights are initializers.
    yield make_mixture_case("legacy numpy", swiglu_fusion=1, quant_type="int", normalize_routing_weights=1, **swiglu)
    for bits, block, features in product([2, 4, 8], [{}, {"block_size": 16}], ["", "zero_points"]):
        # ONNX Runtime rounds the activations of block-wise 8-bit experts to int8.
        features += " numpy" if bits == 8 and block else ""
        attributes = {"quant_type": "int", "expert_weight_bits": bits, "normalize_routing_weights": 1, **block}
        yield make_mixture_case(features, swiglu_fusion=1, **swiglu, **attributes)

    for kind in ({}, {"quant_type": "int", "normalize_routing_weights": 1}):
        yield make_mixture_case("numpy", swiglu_fusion=2, swiglu_limit_after_activation=1, **swiglu, **kind)
        yield make_mixture_case("numpy fc3", **swiglu, **kind)
        yield make_mixture_case("numpy fc3 zero_points", activation_type="silu", **kind)
        yield make_mixture_case("numpy", activation_type="geglu", swiglu_fusion=1, **kind)
        yield make_mixture_case("numpy", activation_type="relu2", **kind)
    for kind in (
        {"quant_type": "int", "expert_weight_bits": 3, "block_size": 32, "weights_prepacked": 0},
        {"quant_type": "fp4", "block_size": 32, "weights_prepacked": 1},
        {"quant_type": "nvfp4", "block_size": 16, "weights_prepacked": 1},
        {"quant_type": "nvfp4", "block_size": 16},
        {"quant_type": "fp8", "block_size": 48},
        {"quant_type": "fp8"},
    ):
        yield make_mixture_case("numpy", swiglu_fusion=1, **swiglu, **kind)


def generate_cases() -> Iterator[Case]:
    for generate_family in (generate_gather_cases, generate_bnb4_cases, generate_mixture_cases):
        yield from generate_family()
