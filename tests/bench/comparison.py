"""Times the comparison of every tensor of two models, including process startup, against Polygraphy."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx

from tests.oracle import faults
from tests.oracle.models import select_models

ROUND_COUNT = 3


def measure_process_seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    process = subprocess.run(command, check=False, capture_output=True, text=True)
    if process.returncode not in (0, 1) or "Traceback" in process.stderr:
        raise RuntimeError(process.stdout + process.stderr)
    return time.perf_counter() - start


def measure_polygraphy_seconds(reference: Path, candidate: Path, inputs: Path, directory: Path) -> float:
    """Returns the seconds to save the tensors of `reference` and then compare those of `candidate` with them."""
    loader = directory / "loader.py"
    loader.write_text(f"import numpy\ndef load_data():\n    yield dict(numpy.load({str(inputs)!r}))\n")
    run_command = (sys.executable, Path(sys.executable).with_name("polygraphy"), "run")
    options = ("--onnxrt", "--onnx-outputs", "mark", "all", "--data-loader-script", loader)
    save_seconds = measure_process_seconds(
        *run_command, reference, *options, "--save-outputs", directory / "outputs.json"
    )
    return save_seconds + measure_process_seconds(
        *run_command, candidate, *options, "--load-outputs", directory / "outputs.json"
    )


def report_comparison(names: list[str]) -> None:
    print(f"{'comparison, s':24}{'Opscope':>9}{'Polygraphy':>12}{'speedup':>10}")
    for model in select_models(names):
        for has_fault in (False, True):
            with tempfile.TemporaryDirectory() as directory_name:
                directory = Path(directory_name)
                candidate = onnx.load(model.get_path())
                if has_fault:
                    faults.inject_fault(candidate, random.Random(0))
                onnx.save(candidate, directory / "candidate.onnx")
                paths = (model.get_path(), directory / "candidate.onnx")
                inputs = model.save_inputs()
                command = (os.environ["OPSCOPE"], "compare", *paths, "--inputs", inputs)
                opscope_seconds = statistics.median(measure_process_seconds(*command) for _ in range(ROUND_COUNT))
                polygraphy_seconds = measure_polygraphy_seconds(*paths, inputs, directory)
            label = model.name + (", with fault" if has_fault else ", identical")
            speedup = polygraphy_seconds / opscope_seconds
            print(f"{label:24}{opscope_seconds:9.2f}{polygraphy_seconds:12.2f}{speedup:9.1f}x", flush=True)
