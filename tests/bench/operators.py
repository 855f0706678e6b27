"""Times single-node models of each operator family against ONNX Runtime, at a small and a large size."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.oracle import peer

RNG = np.random.default_rng(0)

REPEAT_COUNT = 15


@dataclass
class Case:
    title: str
    feeds: list[np.ndarray]
    constants: list[Any] = field(default_factory=list)
    """The constant inputs, which follow `feeds`. None omits an optional input."""
    attributes: dict[str, Any] = field(default_factory=dict)
    output_count: int = 1
    opset: int = 23

    def make_model(self) -> onnx.ModelProto:
        graph_inputs = [
            helper.make_tensor_value_info(f"x{index}", helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for index, array in enumerate(self.feeds)
        ]
        constant_names = ["" if value is None else f"c{index}" for index, value in enumerate(self.constants)]
        weights = [
            numpy_helper.from_array(np.asarray(value), name)
            for name, value in zip(constant_names, self.constants, strict=True)
            if name
        ]
        outputs = [onnx.ValueInfoProto(name=f"y{index}") for index in range(self.output_count)]
        inputs = [value.name for value in graph_inputs] + constant_names
        node = helper.make_node(self.title.split()[0], inputs, [value.name for value in outputs], **self.attributes)
        graph = helper.make_graph([node], "single_node", graph_inputs, outputs, weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)


def sample_floats(*shape: int) -> np.ndarray:
    return RNG.random(shape, dtype=np.float32) * 1.8 - 0.9


def sample_integers(limit: int, *shape: int, dtype: type = np.int64) -> np.ndarray:
    return RNG.integers(0, limit, shape).astype(dtype)


def generate_elementwise_cases(size: int) -> Iterator[Case]:
    x = sample_floats(size, size, 32)
    mask = x > 0
    yield from (
        Case(op, [x]) for op in ("Relu", "Sigmoid", "Tanh", "Gelu", "Elu", "Selu", "Softplus", "Mish", "Shrink")
    )
    yield from (Case(op, [x]) for op in ("Erf", "Exp", "Sin", "Tan", "Asin", "Sinh", "Sign", "Round", "IsNaN"))
    yield from (Case(op, [x + 1]) for op in ("Sqrt", "Log"))
    yield from (Case(op, [x, sample_floats(*x.shape)]) for op in ("Add", "Div", "Max", "Greater", "Equal"))
    yield Case("Mul by a row", [x], [sample_floats(32)])
    yield Case("Pow", [x + 1], [np.float32(1.7)])
    yield Case("Add int64", [sample_integers(99, *x.shape)] * 2)
    yield Case("Mod int64", [sample_integers(99, *x.shape)], [7])
    yield Case("And", [mask, ~mask])
    yield Case("Where", [mask, x, -x])
    yield from (
        Case(f"Cast to {type_name}", [x * 99], [], {"to": type_code})
        for type_name, type_code in (("fp16", 10), ("int64", 7))
    )
    yield Case("Cast from fp16", [x.astype(np.float16)], [], {"to": 1})
    yield Case("Cast from uint8", [sample_integers(255, *x.shape, dtype=np.uint8)], [], {"to": 1})
    yield Case("QuantizeLinear", [x], [np.float32(0.01), np.uint8(9)])
    yield Case("DequantizeLinear", [sample_integers(255, *x.shape, dtype=np.uint8)], [np.float32(0.01), np.uint8(9)])
    yield Case("DynamicQuantizeLinear", [x], output_count=3)


def generate_axis_cases(size: int) -> Iterator[Case]:
    x = sample_floats(4 * size, 8 * size)
    row = sample_floats(8 * size)
    for axis in (0, 1):
        yield from (Case(f"{op} axis {axis}", [x], [[axis]]) for op in ("ReduceSum", "ReduceMax", "ReduceL2"))
        yield from (Case(f"{op} axis {axis}", [x], [], {"axis": axis}) for op in ("Softmax", "ArgMax"))
        yield Case(f"CumSum axis {axis}", [x], [axis])
        yield Case(f"Concat axis {axis}", [x, -x], [], {"axis": axis})
        yield Case(f"Gather axis {axis}", [x, sample_integers(size, 4 * size)], [], {"axis": axis})
    yield Case("TopK", [x], [[5]], output_count=2)
    yield Case("LayerNormalization", [x], [row, row])
    yield Case("RMSNormalization", [x], [row])
    yield Case("GatherElements", [x, sample_integers(size, *x.shape)], [], {"axis": 1})
    yield Case("GatherND", [x, sample_integers(size, size * size, 2)])
    yield Case("ScatterElements", [x, sample_integers(size, *x.shape), x], [], {"axis": 1, "reduction": "add"})
    yield Case("ScatterND", [x, np.arange(size)[:, None], x[:size]])
    yield Case("Tile", [x], [[2, 2]])
    yield Case("Trilu", [x])
    yield Case("NonZero", [x > 0.5])
    yield Case("OneHot", [sample_integers(32, size * size)], [32, np.float32([0, 1])])
    yield Case("Unique", [sample_integers(size * size, size * size)])
    yield Case("DFT", [sample_floats(size, 4 * size, 1)], [None, 1])


def generate_image_cases(size: int) -> Iterator[Case]:
    x = sample_floats(1, 64, size // 2, size // 2)
    ones = np.ones(64, np.float32)
    padding = {"pads": [1] * 4}
    yield Case("Conv 1x1", [x], [sample_floats(64, 64, 1, 1)])
    yield Case("Conv 3x3", [x], [sample_floats(64, 64, 3, 3)], padding)
    yield Case("Conv grouped", [x], [sample_floats(64, 8, 3, 3)], padding | {"group": 8})
    yield Case("Conv depthwise", [x], [sample_floats(64, 1, 3, 3)], padding | {"group": 64})
    yield Case("Conv 1-D", [sample_floats(1, 64, 16 * size)], [sample_floats(64, 64, 7)], {"dilations": [3]})
    yield Case("ConvTranspose", [x], [sample_floats(64, 16, 3, 3)], {"strides": [2, 2]})
    yield Case(
        "ConvInteger",
        [sample_integers(255, *x.shape, dtype=np.uint8)],
        [sample_integers(99, 64, 64, 3, 3, dtype=np.uint8)],
    )
    yield from (Case(op, [x], [], {"kernel_shape": [3, 3], "strides": [2, 2]}) for op in ("MaxPool", "AveragePool"))
    yield Case("GlobalAveragePool", [x])
    yield Case("BatchNormalization", [x], [ones] * 4)
    yield Case("InstanceNormalization", [x], [ones] * 2)
    yield Case("LRN", [x], [], {"size": 5})
    for mode in ("nearest", "linear", "cubic"):
        yield Case(f"Resize {mode}", [x], [None, np.float32([1, 1, 2, 2])], {"mode": mode})
    yield from (Case(f"Pad {mode}", [x], [[0, 0, 1, 1] * 2], {"mode": mode}) for mode in ("constant", "reflect"))
    yield Case("DepthToSpace", [x], [], {"blocksize": 2})
    yield Case("GridSample", [x, sample_floats(1, size // 2, size // 2, 2)])
    boxes = np.sort(sample_floats(4 * size, 2, 2) + 1, axis=1).reshape(-1, 4)
    yield Case(
        "RoiAlign",
        [x, boxes[:size] * size / 4, sample_integers(1, size)],
        [],
        {"output_height": 7, "output_width": 7},
        opset=21,
    )
    yield Case("NonMaxSuppression", [boxes[None], sample_floats(1, 8, 4 * size)], [[100], np.float32([0.5])])


def generate_matmul_cases(size: int) -> Iterator[Case]:
    width = 4 * size
    yield Case("MatMul by a weight", [sample_floats(size, width)], [sample_floats(width, width)])
    yield Case("MatMul of one row", [sample_floats(1, 2 * width)], [sample_floats(2 * width, 2 * width)])
    yield Case("MatMul batched", [sample_floats(8, size, 64), sample_floats(8, 64, size)])
    yield Case(
        "MatMul float64", [sample_floats(size, width).astype(float)], [sample_floats(width, width).astype(float)]
    )
    yield Case(
        "MatMulInteger",
        [sample_integers(255, size, width, dtype=np.uint8)],
        [sample_integers(99, width, width, dtype=np.int8)],
    )
    yield Case("Einsum", [sample_floats(8, size, 64)] * 2, [], {"equation": "hqd,hkd->hqk"})
    yield Case("Attention", [sample_floats(1, 8, 2 * size, 64)] * 3, [], {"is_causal": 1})
    for op, gate_count in (("LSTM", 4), ("GRU", 3)):
        yield Case(
            op,
            [sample_floats(size, 1, size)],
            [sample_floats(1, gate_count * size, size) / size] * 2,
            {"hidden_size": size},
        )


def measure_onnxruntime_microseconds(model: onnx.ModelProto, feeds: dict[str, np.ndarray], thread_count: int) -> float:
    session = peer.create_session(model.SerializeToString(), "all", thread_count)
    times = []
    for _ in range(REPEAT_COUNT + 2):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:]) * 1e6


def measure_case(case: Case, directory: Path, thread_count: int) -> tuple[float, float]:
    feeds = {f"x{index}": array for index, array in enumerate(case.feeds)}
    model = case.make_model()
    onnx.save(model, directory / "model.onnx")
    np.savez(directory / "inputs.npz", **feeds)
    profile = peer.run_opscope(
        "profile", directory, "--inputs", directory / "inputs.npz", "--threads", thread_count, "--repeat", REPEAT_COUNT
    )
    return profile["run_ms"] * 1000, measure_onnxruntime_microseconds(model, feeds, thread_count)


def report_operators(name_filters: list[str], thread_count: int) -> None:
    print(f"{'microseconds':26}" + "".join(f"{size:>10}{'ORT':>10}{'ratio':>8}" for size in ("small", "large")))
    ratios = []
    with tempfile.TemporaryDirectory() as directory:
        for generate_cases in (
            generate_elementwise_cases,
            generate_axis_cases,
            generate_image_cases,
            generate_matmul_cases,
        ):
            for cases in zip(generate_cases(16), generate_cases(256), strict=True):
                if name_filters and not any(name_filter in cases[0].title for name_filter in name_filters):
                    continue
                times = [measure_case(case, Path(directory), thread_count) for case in cases]
                ratios += [ort_us / opscope_us for opscope_us, ort_us in times]
                print(
                    f"{cases[0].title:26}"
                    + "".join(
                        f"{opscope_us:10.0f}{ort_us:10.0f}{ort_us / opscope_us:7.2f}x" for opscope_us, ort_us in times
                    ),
                    flush=True,
                )
    print(f"{len(ratios)} cases: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")
