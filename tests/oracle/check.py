"""Checks every node's output on real models against ONNX Runtime. Run it with `./dev oracle [MODEL...]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from tests.oracle import peer
from tests.oracle.models import RealModel, select_models
from tests.oracle.sources import Arrays

TOLERANCE = 1e-3
"""Relative to each tensor's largest finite absolute value."""

MAX_TIE_FRACTION = 1e-3
"""The fraction of a quantized tensor's elements that may differ by 1 because of rounding ties."""

REFERENCE_PREFIX = "peer:"


def compute_relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Returns max |actual - expected| / max |expected|, or infinity if a required exact match fails."""
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return np.inf
    if expected.dtype in (np.uint8, np.int8):
        differences = np.abs(actual.astype(int) - expected)
        return (
            0.0
            if differences.max(initial=0) <= 1 and differences.sum() <= MAX_TIE_FRACTION * differences.size
            else np.inf
        )
    if expected.dtype.kind != "f":
        return 0.0 if np.array_equal(actual, expected) else np.inf
    is_finite = np.isfinite(expected)
    if (
        not np.array_equal(actual[~is_finite], expected[~is_finite], equal_nan=True)
        or not np.isfinite(actual[is_finite]).all()
    ):
        return np.inf
    difference = np.abs(actual[is_finite].astype(np.float64) - expected[is_finite]).max(initial=0)
    if difference == 0:
        return 0.0
    scale = np.abs(expected[is_finite]).max()
    return float(difference / scale) if scale > 0 else np.inf


def flatten_value(name: str, value: np.ndarray | list[np.ndarray]) -> Arrays:
    """Returns a tensor, or the elements of a sequence, under the names that Opscope saves them with."""
    return {f"{name}.{index}": item for index, item in enumerate(value)} if isinstance(value, list) else {name: value}


def substitute_values(graph: onnx.GraphProto, reference_values: Arrays) -> Arrays:
    """Rewires the consumers of `reference_values` to new graph inputs, and returns the feeds for those inputs."""
    feeds: Arrays = {}
    for node in graph.node:
        for index, name in enumerate(node.input):
            if name in reference_values:
                node.input[index] = REFERENCE_PREFIX + name
                feeds[REFERENCE_PREFIX + name] = reference_values[name]
    graph.input.extend(onnx.ValueInfoProto(name=name) for name in feeds)
    return feeds


def check_model(model: RealModel, directory: Path) -> bool:
    inputs = model.create_inputs()
    session = peer.create_session(peer.save_with_all_outputs(model.get_path()), "none", is_exact=True)
    expected: Arrays = {}
    for output, value in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        expected |= flatten_value(output.name, value)

    path = model.get_path()
    proto = onnx.load(path)
    op_types = {name: node.op_type for node in proto.graph.node for name in node.output}
    random_outputs = {name: value for name, value in expected.items() if op_types.get(name, "").startswith("Random")}
    if model.amplifies_rounding or random_outputs:
        inputs |= substitute_values(proto.graph, expected if model.amplifies_rounding else random_outputs)
        path = directory / "substituted.onnx"
        onnx.save(proto, path)
    np.savez(directory / "inputs.npz", **inputs)
    peer.run_opscope("run", path, "--inputs", directory / "inputs.npz", "--all", "-o", directory / "all.npz")

    names = [name for name in expected if name not in random_outputs]
    with np.load(directory / "all.npz") as actual:
        saved_names = set(actual.files)
        errors = {
            name: compute_relative_error(actual[name], expected[name]) if name in saved_names else np.inf
            for name in names
        }

    mismatches = [name for name in names if errors[name] > TOLERANCE]
    for name in mismatches[:10]:
        print(f"FAIL {model.name}: {op_types.get(name)} {name} has relative error {errors[name]:.2g}")
    method = ", node by node" if model.amplifies_rounding else ""
    summary = f"{len(names) - len(mismatches)} of {len(names)} tensors match{method}"
    print(f"{model.name}: {summary}; max error {max(errors.values()):.1e}", flush=True)
    return not mismatches


def check_generated_inputs(model: RealModel, directory: Path) -> bool:
    """With generated inputs, outputs must be finite, not constant, and bit-identical for every thread count."""
    runs = []
    for thread_count in (1, 2, 5):
        peer.run_opscope("run", model.get_path(), "--threads", thread_count, "-o", directory / "outputs.npz")
        with np.load(directory / "outputs.npz") as outputs:
            runs.append(dict(outputs))
    failures = [name for name, value in runs[0].items() if not np.isfinite(value).all() or np.ptp(value) == 0]
    failures += [name for run in runs[1:] for name, value in run.items() if value.tobytes() != runs[0][name].tobytes()]
    if failures:
        print(f"FAIL {model.name}: with generated inputs, {failures[0]} is constant, non-finite or nondeterministic")
    return not failures


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        results = [
            check_model(model, Path(directory)) & check_generated_inputs(model, Path(directory))
            for model in select_models(sys.argv[1:])
        ]
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
