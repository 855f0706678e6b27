"""Checks that `opscope compare` locates injected faults and has no false positives: `./dev oracle-compare`."""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx

from tests.oracle import faults, peer
from tests.oracle.models import select_models

MODELS = ["resnet18", "mobilenetv3", "minilm", "resnet50", "detr"]
MAX_CULPRIT_NODES = 5
MIN_DETECTION_RATE = 0.95


def run_comparison(
    original: Path, model: onnx.ModelProto, should_optimize: bool, directory: Path, *options: Any
) -> Any:
    if should_optimize:
        faults.save_optimized(model, directory / "candidate.onnx")
    else:
        onnx.save(model, directory / "candidate.onnx")
    return peer.run_opscope("compare", original, directory / "candidate.onnx", *options)


def is_correct_culprit(culprit: Any, node: onnx.NodeProto, names: set[str]) -> bool:
    """Returns whether `culprit` is small enough and contains `node`, which has one of `names` in the original."""
    is_in_reference = bool(names.intersection(culprit["a"]))
    node_count = max(len(culprit["a"]), len(culprit["b"]))
    return (is_in_reference or node.name in culprit["b"]) and node_count <= MAX_CULPRIT_NODES


def get_consumer_outputs(model: onnx.ModelProto, node: onnx.NodeProto) -> list[str]:
    return [name for consumer in model.graph.node if set(consumer.input) & set(node.output) for name in consumer.output]


def check_model(
    original: Path, options: list[Any], fault_count: int, seed: int, directory: Path
) -> tuple[int, int, int]:
    """Returns the counts of located faults, located faults with a reported cause, and false positives."""
    is_paddle = original.suffix != ".onnx"
    onnx_path = original / "twin.onnx" if is_paddle else original
    if not onnx_path.exists():
        onnx_path = directory / "exported.onnx"
        peer.run_opscope("export", original, "-o", onnx_path)
    unmodified = onnx.load(onnx_path)
    # A Paddle operator is named after its output, which is matched by value to a tensor of the unmodified ONNX export.
    pairs = peer.run_opscope("compare", original, onnx_path)["pairs"] if is_paddle else []
    paddle_names = {pair["b"]: pair["a"] for pair in pairs}
    located_count = explained_count = false_positive_count = 0
    for trial_index in range(-2, fault_count):
        rng = random.Random(f"{seed} {trial_index} {len(unmodified.graph.node)}")
        model = onnx.ModelProto()
        model.CopyFrom(unmodified)
        kind, node = faults.inject_fault(model, rng) if trial_index >= 0 else ("no fault", onnx.NodeProto())
        original_name = node.name
        names = {original_name} | {
            paddle_names[name] for name in (*node.output, *get_consumer_outputs(model, node)) if name in paddle_names
        }
        faults.randomize_names(model, rng)
        result = run_comparison(original, model, trial_index % 2 == 1, directory, *options)
        culprits = result.get("culprits", [])
        if trial_index < 0 and result.get("equal"):
            continue
        if trial_index >= 0 and len(culprits) == 1 and is_correct_culprit(culprits[0], node, names):
            located_count += 1
            explained_count += culprits[0]["cause"] is not None
            continue
        false_positive_count += trial_index < 0
        print(
            f"MISS {original} {trial_index}: {kind} in {original_name}: {result.get('error', culprits[:3])}"[:900],
            flush=True,
        )
    return located_count, explained_count, false_positive_count


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev oracle-compare", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names of real models, or paths of Paddle models")
    parser.add_argument("--faults", type=int, default=20, help="number of faults to inject per model")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    totals = [0, 0, 0]
    for name in options.models:
        real_model = None if Path(name).exists() else select_models([name])[0]
        path, inputs = (
            (real_model.get_path(), ["--inputs", real_model.save_inputs()]) if real_model else (Path(name), [])
        )
        with tempfile.TemporaryDirectory() as directory:
            counts = check_model(path, inputs, options.faults, options.seed, Path(directory))
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        print(f"{name}: {counts[0]} of {options.faults} found, {counts[1]} with a cause", flush=True)
    injected_count = options.faults * len(options.models)
    print(f"{totals[0]} of {injected_count} found, {totals[1]} with a cause; {totals[2]} false positives")
    return 0 if totals[0] >= MIN_DETECTION_RATE * injected_count and totals[2] == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
