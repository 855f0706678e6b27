"""Sources of real models. Each factory returns a `Source`, a function that writes the model file."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PROJECT_ROOT = Path(__file__).parents[2]
PADDLE_GRAPHS = PROJECT_ROOT.parent / "shared/models/paddle"

Arrays = dict[str, np.ndarray]
Source = Callable[[Path, Arrays], None]
"""Takes the output path and example inputs."""


def from_hugging_face(repository: str, file: str) -> Source:
    def download_model(path: Path, _inputs: Arrays) -> None:
        from huggingface_hub import hf_hub_download

        Path(hf_hub_download(repository, file, local_dir=path.parent)).rename(path)

    return download_model


def from_torch(
    load_network: Callable[[], Any], call_network: Callable[..., Any], *, dynamo: bool, opset: int = 20
) -> Source:
    """Exports `call_network(network, *inputs)` with PyTorch's dynamo exporter if `dynamo`, else with TorchScript."""

    def write_model(path: Path, inputs: Arrays) -> None:
        import torch

        class Wrapper(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.network = load_network()

            def forward(self, *tensors: torch.Tensor) -> Any:
                return call_network(self.network, *tensors)

        example_inputs = tuple(torch.from_numpy(array) for array in inputs.values())
        module = load_network() if call_network is call_directly else Wrapper()
        torch.onnx.export(
            module.eval(),
            example_inputs,
            path,
            input_names=list(inputs),
            opset_version=opset,
            dynamo=dynamo,
            verbose=False,
        )

    return write_model


def call_directly(network: Any, *tensors: Any) -> Any:
    return network(*tensors)


def from_timm(name: str, *, dynamo: bool, pretrained: bool = True, opset: int = 20) -> Source:
    def load_network() -> Any:
        import timm
        import torch

        torch.manual_seed(0)
        network = timm.create_model(name, pretrained=pretrained)
        for layer in network.modules():
            # With a bias of 0, the mean computed by a following normalization would be only rounding noise.
            if not pretrained and isinstance(layer, torch.nn.LayerNorm):
                torch.nn.init.uniform_(layer.bias, 0, 0.1)
        return network

    return from_torch(load_network, call_directly, dynamo=dynamo, opset=opset)


def call_for_first_output(network: Any, *tensors: Any) -> Any:
    return network(*tensors)[0]


def from_transformers(
    class_name: str,
    name: str,
    call_network: Callable[..., Any] = call_for_first_output,
    *,
    dynamo: bool,
    opset: int = 20,
) -> Source:
    def load_network() -> Any:
        import transformers

        return getattr(transformers, class_name).from_pretrained(name)

    return from_torch(load_network, call_network, dynamo=dynamo, opset=opset)


def call_encoder(network: Any, *tensors: Any) -> Any:
    return call_for_first_output(network.encoder, *tensors)


def call_with_cache(network: Any, ids: Any, mask: Any, *past: Any) -> Any:
    """Runs one decoder step. Returns the logits and each layer's keys and values, extended from `past`."""
    from transformers import DynamicCache

    cache = DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    result = network(ids, attention_mask=mask, past_key_values=cache, use_cache=True)
    return result.logits, *(tensor for layer in result.past_key_values.layers for tensor in (layer.keys, layer.values))


def from_ort_optimizer(get_original_path: Callable[[], Path]) -> Source:
    """Applies ONNX Runtime's transformer optimizer to a BERT model, which introduces com.microsoft operators."""

    def write_model(path: Path, _inputs: Arrays) -> None:
        from onnxruntime.transformers.optimizer import optimize_model

        optimize_model(str(get_original_path()), "bert", opt_level=0).save_model_to_file(str(path))

    return write_model


def from_ort_quantizer(get_original_path: Callable[[], Path], quant_format: str = "QOperator") -> Source:
    """Quantizes with ONNX Runtime, calibrating on the example inputs. `quant_format` is "QOperator" or "QDQ"."""

    def write_model(path: Path, inputs: Arrays) -> None:
        from onnxruntime import quantization

        class CalibrationReader(quantization.CalibrationDataReader):
            remaining = iter([inputs])

            def get_next(self) -> Arrays | None:
                return next(self.remaining, None)

        quantization.quantize_static(
            get_original_path(),
            path,
            CalibrationReader(),
            quant_format=quantization.QuantFormat[quant_format],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # otherwise ONNX Runtime's accumulators saturate on a CPU without VNNI
        )

    return write_model


def get_paddle_environment(major_version: int) -> tuple[Path, dict[str, str]]:
    """Returns the Python interpreter and the environment variables for Paddle `major_version`."""
    prefix = PROJECT_ROOT / f".dev/paddle{major_version}"
    return prefix / "bin/python", os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")}


def from_paddle(graph: str) -> Source:
    """Writes the published `graph` with seeded weights to the directory "paddle", next to Opscope's ONNX export."""

    def write_model(path: Path, _inputs: Arrays) -> None:
        python, environment = get_paddle_environment(2)
        generated_directory = path.with_name("generated")
        command = [python, "-Bm", "tests.oracle.paddle.generate", generated_directory, "0", PADDLE_GRAPHS, graph]
        subprocess.run(command, env=environment, check=True)
        directory = (generated_directory / f"network_{graph}").rename(path.with_name("paddle"))
        subprocess.run([os.environ["OPSCOPE"], "export", directory, "-o", path, "--opset", "17"], check=True)

    return write_model
