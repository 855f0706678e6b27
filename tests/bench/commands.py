"""Times each command, including process startup, against an equivalent Python script using onnx and ONNX Runtime."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.oracle.models import RealModel

SESSION_SCRIPT = (
    "import onnx, onnxruntime as o, numpy as n; s = o.InferenceSession({model!r}); x = dict(n.load({inputs!r}));"
)
# Maps a title to Opscope's arguments and the equivalent Python script.
COMMANDS = {
    "info": ("info {model}", "import onnx; onnx.shape_inference.infer_shapes(onnx.load({model!r}))"),
    "run": ("run {model} --inputs {inputs} -o {out}.npz", SESSION_SCRIPT + "n.savez({out!r}, *s.run(None, x))"),
    "run --fused": (
        "run {model} --inputs {inputs} --fused -o {out}.npz",
        SESSION_SCRIPT + "n.savez({out!r}, *s.run(None, x))",
    ),
    "run --all": (
        "run {model} --inputs {inputs} --all -o {out}.npz",
        SESSION_SCRIPT.replace("model", "all_outputs_model") + "n.savez({out!r}, *s.run(None, x))",
    ),
    "profile": ("profile {model} --inputs {inputs}", SESSION_SCRIPT + "[s.run(None, x) for _ in range(12)]"),
    "export .onnx": ("export {model} -o {out}.onnx", "import onnx; onnx.save(onnx.load({model!r}), {out!r})"),
}


def measure_process_ms(*command: str) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def report_commands(models: list[RealModel]) -> None:
    print(f"{'process time, ms':32}{'Opscope':>9}{'script':>9}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as directory:
        for model in models:
            paths = {
                "model": model.get_path(),
                "all_outputs_model": model.get_all_outputs_path(),
                "inputs": model.save_inputs(),
            }
            substitutions = {key: str(path) for key, path in (paths | {"out": Path(directory) / "out"}).items()}
            for title, (arguments, script) in COMMANDS.items():
                opscope_ms = measure_process_ms(
                    os.environ["OPSCOPE"], *(argument.format(**substitutions) for argument in arguments.split())
                )
                script_ms = measure_process_ms(sys.executable, "-c", script.format(**substitutions))
                print(
                    f"{model.name + ': ' + title:32}{opscope_ms:9.0f}{script_ms:9.0f}{script_ms / opscope_ms:7.1f}x",
                    flush=True,
                )
