"""Helpers that run ONNX Runtime and the opscope executable."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx  # imported first, so that ONNX Runtime does not load the system's older libstdc++
import onnxruntime

OPTIMIZATION_LEVELS = {
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def save_with_all_outputs(model_path: Path, should_include: Callable[[str], bool] = bool) -> Path:
    """Returns the path of a cached copy whose graph outputs include every node output that passes `should_include`."""
    output_path = model_path.with_name("every-output.onnx")
    if not output_path.exists():
        model = onnx.load(model_path)
        graph_outputs = {output.name for output in model.graph.output}
        names = [
            name
            for node in model.graph.node
            for name in node.output
            if should_include(name) and name not in graph_outputs
        ]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        partial_path = output_path.with_suffix(".part.onnx")
        onnx.save(model, partial_path)
        partial_path.rename(output_path)
    return output_path


def create_session(
    model: Path | bytes, optimization_level: str, thread_count: int = 0, *, is_exact: bool = False
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = OPTIMIZATION_LEVELS[optimization_level]
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 3
    if is_exact:
        # Without this option, ONNX Runtime's 8-bit GEMM saturates at 16 bits on CPUs that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_json_command(*command: str | Path | int) -> Any:
    """Runs `command` and parses its stdout as JSON. Exit status 1 means that a comparison differs, and is accepted."""
    process = subprocess.run([str(argument) for argument in command], check=False, stdout=subprocess.PIPE)
    if process.returncode != 1:
        process.check_returncode()
    return json.loads(process.stdout)


def run_opscope(*arguments: str | Path | int) -> Any:
    return run_json_command(os.environ["OPSCOPE"], *arguments, "--json")
