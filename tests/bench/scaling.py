"""Times each file reader and command, including process startup, on a typical input and on one 10 times larger."""

import base64
import io
import json
import os
import subprocess
import tarfile
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

from tests.bench.decoder import save_decoder

CASES = {
    "ONNX graph": "info graph.onnx",
    "ONNX text": "info graph.onnxtxt",
    "Paddle JSON": "info chain.json",
    "Paddle tar.gz": "info chain.tar.gz",
    "YAML": "info labeled",
    "npy": "run pass.onnx -i x=x.npy",
    "npz": "run pass.onnx --inputs x.npz",
    "TensorProto": "run pass.onnx -i x=x.pb",
    "Polygraphy": "run pass.onnx --inputs x.json",
    "CSV": "run pass.onnx -i x=x.csv",
    "WAV": "run audio.onnx -i x=x.wav",
    "image": "run image.onnx -i x=x.png",
    "run --all": "run graph.onnx --all -o out.npz",
    "run --fused": "run graph.onnx --fused",
    "profile": "profile graph.onnx --repeat 2",
    "compare": "compare graph.onnx graph.onnx --report out.html",
    "compare --structure": "compare graph.onnx graph.onnx --structure",
    "export .svg": "export graph.onnx -o out.svg",
    "export .onnx": "export graph.onnx -o out.onnx",
    "export .cpp": "export graph.onnx -o out.cpp",
    "export --test-data": "export graph.onnx --test-data -o case",
    "verify": "verify case",
}
for extension in ("mpk", "mpk.gz", "json", "safetensors"):
    CASES[f"export .{extension}"] = f"export large_weights.onnx -o w.{extension}"
    CASES[f"--weights .{extension}"] = f"run large_weights.onnx --weights w.{extension}"


def save_single_node_model(path: Path, shape: list[int | str] | None, weight: np.ndarray | None = None) -> None:
    inputs = [] if shape is None else [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)]
    weights = [] if weight is None else [numpy_helper.from_array(weight, "x")]
    output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, shape)
    onnx.save(
        helper.make_model(helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", inputs, [output], weights)),
        path,
    )


def make_paddle_relu_chain(length: int) -> str:
    tensor_type = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [2], "NCHW", [], 0]}

    def make_op(kind: str, input_id: int, name: str) -> dict:
        attributes = [{"N": "name", "AT": {"#": "0.a_str", "D": name}}] if name else []
        return {
            "#": kind,
            "A": attributes,
            "I": [{"%": input_id}] if input_id else [],
            "O": [{"%": input_id + 1, "TT": tensor_type}],
        }

    ops = [
        make_op("1.data", 0, "x"),
        *(make_op("1.relu", index, "") for index in range(1, length)),
        make_op("1.fetch", length, "y"),
    ]
    return json.dumps(
        {"base_code": {"magic": "pir", "version": 1}, "program": {"regions": [{"blocks": [{"ops": ops}]}]}}
    )


def write_input_files(directory: Path, scale: int) -> None:
    rng = np.random.default_rng(0)
    for file in save_decoder(directory / "decoder", 2000 * scale).parent.iterdir():
        file.rename(directory / file.name.replace("model", "graph"))
    onnx.save(
        onnx.load(directory / "graph.onnx", load_external_data=False), directory / "graph.onnxtxt", format="textproto"
    )
    (directory / "chain.json").write_text(make_paddle_relu_chain(2000 * scale))
    with tarfile.open(directory / "chain.tar.gz", "w:gz") as archive:
        archive.add(directory / "chain.json", "chain.json")
    (directory / "labeled").mkdir()
    (directory / "labeled/inference.json").write_text(make_paddle_relu_chain(2))
    (directory / "labeled/inference.yml").write_text(
        "label_list:\n" + "".join(f"- c{index}\n" for index in range(18000 * scale))
    )

    x = rng.standard_normal((1000 * scale, 500), dtype=np.float32)
    save_single_node_model(directory / "pass.onnx", ["rows", 500])
    save_single_node_model(directory / "audio.onnx", [1, "samples"])
    save_single_node_model(directory / "image.onnx", [1, 3, 224, 224])
    save_single_node_model(directory / "large_weights.onnx", None, np.tile(x, 4))
    np.save(directory / "x.npy", x)
    np.savez_compressed(directory / "x.npz", x=x)
    np.savetxt(directory / "x.csv", x, "%.6f", ",")
    onnx.save_tensor(numpy_helper.from_array(x), directory / "x.pb")
    np.save(encoded := io.BytesIO(), x)
    (directory / "x.json").write_text(json.dumps([{"x": {"array": base64.b64encode(encoded.getvalue()).decode()}}]))
    with wave.open(str(directory / "x.wav"), "wb") as wav_file:
        wav_file.setparams((1, 2, 16000, 0, "NONE", ""))
        wav_file.writeframes((x * 1000).astype(np.int16).tobytes())
    Image.fromarray(rng.integers(0, 255, (1000 * scale, 1000, 3), np.uint8)).save(directory / "x.png", compress_level=1)


def measure_command(arguments: str, directory: Path) -> tuple[float, float]:
    """Returns milliseconds and peak RSS in MB. Uses GNU time, because a direct child inherits this process's peak."""
    command = ["time", "-f", "%M", os.environ["OPSCOPE"], *arguments.split()]
    start = time.perf_counter()
    process = subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return (time.perf_counter() - start) * 1000, float(process.stderr.split()[-1]) / 1024


def report_scaling() -> None:
    measurements: dict[str, list[tuple[float, float]]] = {name: [] for name in CASES}
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as directory:
            write_input_files(Path(directory), scale)
            for name, arguments in CASES.items():
                measurements[name].append(measure_command(arguments, Path(directory)))
    print(f"{'input size 1x and 10x':26}{'ms':>8}{'ms':>8}{'growth':>8}{'MB':>8}{'MB':>8}{'growth':>8}")
    for name, (small, large) in measurements.items():
        print(
            f"{name:26}"
            + "".join(
                f"{small_value:8.0f}{large_value:8.0f}{large_value / small_value:7.1f}x"
                for small_value, large_value in zip(small, large, strict=True)
            )
        )
