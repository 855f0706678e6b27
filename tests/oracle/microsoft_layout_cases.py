"""Cases for ONNX Runtime's channels-last and blocked (NCHWc) operators."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

from tests.oracle import peer
from tests.oracle.case import Case, make_f32, make_node_case, sample_floats, sample_integers

NCHWC = "com.microsoft.nchwc"


def make_reference_case(op: str, inputs: list[Any], expected: list[np.ndarray], **attributes: Any) -> Case:
    case = make_node_case("com.microsoft." + op, inputs, len(expected), **attributes)
    return replace(case, expected=[output.astype(np.float32) for output in expected])


def run_case(case: Case) -> np.ndarray:
    return peer.create_session(case.model.SerializeToString(), "none").run(None, case.inputs)[0]


def generate_diffusion_cases() -> Iterator[Case]:
    x, bias = sample_floats(2, 5, 12), sample_floats(12)
    linear, gate = np.split(x.astype(np.float64) + bias, 2, axis=2)
    yield make_reference_case(
        "BiasSplitGelu", [x, bias], [linear * gate * (1 + np.vectorize(math.erf)(gate / 2**0.5)) / 2]
    )
    skip = sample_floats(2, 5, 12)
    yield make_reference_case("BiasAdd", [x, bias, skip], [x + bias + skip])

    for channels_last, activation, skip_shape in product([0, 1], [0, 1], [None, (2, 3, 5, 12), (2, 1, 1, 12), (2, 12)]):
        x, (gamma, beta, bias) = sample_floats(2, 3, 5, 12), sample_floats(3, 12)
        skip = sample_floats(*skip_shape) if skip_shape else None
        total = x.astype(np.float64) if skip is None else x + (skip[:, None, None] if skip.ndim == 2 else skip) + bias
        groups = total.reshape(2, 15, 4, 3)
        centered = groups - groups.mean((1, 3), keepdims=True)
        y = (centered / np.sqrt(groups.var((1, 3), keepdims=True) + 0.01)).reshape(x.shape) * gamma + beta
        y = y / (1 + np.exp(-y)) if activation else y
        if not channels_last:
            x, y, total, skip = [a.transpose(0, 3, 1, 2) if np.shape(a) == x.shape else a for a in (x, y, total, skip)]
        attributes = {"groups": 4, "activation": activation, "epsilon": 0.01, "channels_last": channels_last}
        if skip is None:
            yield make_reference_case("GroupNorm", [x, gamma, beta], [y], **attributes)
        else:
            yield make_reference_case("SkipGroupNorm", [x, gamma, beta, skip, bias], [y, total], **attributes)


def generate_channels_last_cases() -> Iterator[Case]:
    windows = [{}, {"pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}, {"auto_pad": "SAME_UPPER"}]
    for window, group in product(windows, [1, 2, 6]):
        x, weight, bias = sample_floats(2, 6, 7, 8), sample_floats(12, 6 // group, 3, 2), sample_floats(12)
        y = run_case(make_node_case("Conv", [x, weight, bias], group=group, **window)).transpose(0, 2, 3, 1)
        x, residual = x.transpose(0, 2, 3, 1), sample_floats(*y.shape)
        yield make_reference_case("NhwcConv", [x, weight.transpose(0, 2, 3, 1), bias], [y], group=group, **window)
        attributes = {"group": group, "activation": "Clip", "activation_params": [-0.5, 1.0], **window}
        yield make_reference_case(
            "NhwcFusedConv", [x, weight, bias, residual], [(y + residual).clip(-0.5, 1)], **attributes
        )
    for window, dtype, ceil_mode in product(windows, [np.uint8, np.int8], [0, 1]):
        x = sample_integers(dtype, np.iinfo(dtype).min, 100, 2, 7, 8, 5)
        yield make_node_case("com.microsoft.NhwcMaxPool", [x], kernel_shape=[3, 2], ceil_mode=ceil_mode, **window)


def make_nchwc_case(op: str, inputs: list[Any], block_size: int | None, **attributes: Any) -> Case:
    case = make_node_case(f"{NCHWC}.{op}", inputs, **attributes)
    case.model.opset_import.append(helper.make_opsetid(NCHWC, 1))
    helper.set_model_props(case.model, {"opscope.nchwc_block_size": str(block_size)})
    return case


def generate_nchwc_cases() -> Iterator[Case]:
    """Yields single-node cases, which check the blocked element order directly."""
    block_size = run_case(make_nchwc_case("ReorderInput", [sample_floats(1, 4, 1, 1)], None)).shape[1]
    x = sample_floats(2, 32, 7, 6)
    for channels_last in (0, 1):
        yield make_nchwc_case("ReorderInput", [sample_floats(2, 20, 3, 20)], block_size, channels_last=channels_last)
        yield make_nchwc_case("ReorderOutput", [x], block_size, channels=29, channels_last=channels_last)
    for channel_count, group, kernel in [(32, 1, 3), (32, 1, 1), (32, 2, 3), (32, 32, 3), (3, 1, 3), (1, 1, 3)]:
        inputs = [
            sample_floats(2, channel_count, 7, 6),
            sample_floats(32, channel_count // group, kernel, kernel) / 4,
            sample_floats(32),
        ]
        yield make_nchwc_case("Conv", inputs, block_size, group=group, strides=[2, 1], dilations=[1, 2])
        attributes = {"activation": "HardSigmoid", "activation_params": [0.3, 0.4], "auto_pad": "SAME_LOWER"}
        yield make_nchwc_case("Conv", [*inputs, x], block_size, group=group, **attributes)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 0, 0]}
    for ceil_mode in (0, 1):
        yield make_nchwc_case("MaxPool", [x], block_size, ceil_mode=ceil_mode, dilations=[1, 2], **window)
        for include_pad in (0, 1):
            yield make_nchwc_case(
                "AveragePool", [x], block_size, ceil_mode=ceil_mode, count_include_pad=include_pad, **window
            )
    yield make_nchwc_case("GlobalMaxPool", [x], block_size)
    yield make_nchwc_case("GlobalAveragePool", [x], block_size)
    yield make_nchwc_case("Upsample", [x], block_size, scales=[1, 1, 2, 3])
    for mode in ("asymmetric", "align_corners", "half_pixel"):
        yield make_nchwc_case(
            "Upsample", [x], block_size, scales=[1, 1, 3, 2], mode="linear", coordinate_transformation_mode=mode
        )


def generate_optimized_cases() -> Iterator[Case]:
    """Yields a model optimized by ONNX Runtime, whose block size Opscope must infer."""
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 20]>
        network (float[1, 3, 12, 12] x) => (float[1, 20, 12, 12] y) {
            stem = Conv <pads = [1, 1, 1, 1]> (x, stem_weight)
            pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (stem)
            depthwise = Conv <group = 32, pads = [1, 1, 1, 1]> (pooled, depthwise_weight)
            residual = Add (depthwise, pooled)
            activated = HardSwish (residual)
            means = GlobalAveragePool (activated)
            gate = Sigmoid (means)
            gated = Mul (activated, gate)
            normalized = BatchNormalization (gated, vector, vector, vector, vector)
            upsampled = Resize <mode = "linear"> (normalized, , scales)
            joined = Concat <axis = 1> (upsampled, stem)
            y = Conv (joined, head_weight)
        }""")
    weights = {
        "stem_weight": sample_floats(32, 3, 3, 3) / 4,
        "depthwise_weight": sample_floats(32, 1, 3, 3),
        "head_weight": sample_floats(20, 64, 1, 1) / 4,
        "vector": sample_floats(32, low=0.5),
        "scales": make_f32(1, 1, 2, 2),
    }
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    with tempfile.TemporaryDirectory() as directory:
        options = peer.onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(Path(directory) / "optimized.onnx")
        peer.onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        yield Case("optimized", onnx.load(options.optimized_model_filepath), {"x": sample_floats(1, 3, 12, 12)})


def generate_cases() -> Iterator[Case]:
    for generate_family in (
        generate_diffusion_cases,
        generate_channels_last_cases,
        generate_nchwc_cases,
        generate_optimized_cases,
    ):
        yield from generate_family()
