"""Complete networks with seeded weights: models built with Paddle's API, and graph files that lack weights."""

import json
import shutil
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import paddle
from paddle import nn

from tests.oracle.paddle.case import IS_PIR, rng, run_saved_model, sample_floats, sample_integers, save_data

VISION_MODELS = ("resnet18", "mobilenet_v3_small", "shufflenet_v2_x0_25", "squeezenet1_1", "googlenet", "densenet121")
FLOAT32_CODE = 5


class Translator(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.transformer = nn.Transformer(16, 2, 2, 2, 32, activation="gelu")

    def forward(self, ids: paddle.Tensor) -> paddle.Tensor:
        x = self.embedding(ids)
        length = paddle.shape(ids)[1]
        return self.transformer(x, x, tgt_mask=paddle.triu(paddle.full([length, length], -1e9), 1))


class Decoder(nn.Layer):
    """Uses a Python loop, list and branch, which `to_static` converts to control-flow blocks."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(8, 8)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        state = (x[:, 0], x[:, 0] * 0)
        step_outputs = []
        for index in range(paddle.shape(x)[1]):
            y, state = self.cell(x[:, index], state)
            if y.mean() > 0:
                y = y * 2
            step_outputs.append(y)
        return paddle.stack(step_outputs, 1)


def save_layer(make_layer: Callable[[], nn.Layer], x: np.ndarray, dynamic_axes: list[int], directory: Path) -> None:
    paddle.seed(0)
    layer = make_layer()
    # Without calibrated batch norm statistics, a deep network's activations vanish or explode.
    for norm in layer.sublayers():
        if isinstance(norm, nn.BatchNorm2D | nn.BatchNorm):
            norm._momentum = 0.0
    if x.ndim == 4:
        layer(paddle.to_tensor(x))
    layer.eval()
    shape = [None if axis in dynamic_axes else size for axis, size in enumerate(x.shape)]
    paddle.jit.save(layer, str(directory / "model"), [paddle.static.InputSpec(shape, str(x.dtype), "x")])
    paddle.enable_static()
    save_data(directory, [x], run_saved_model(directory / "model", [x]))


def list_builtin_networks() -> Iterator[tuple[str, Callable[[Path], None]]]:
    for name in VISION_MODELS:
        image_size = 224 if name == "googlenet" else 96
        yield (
            name,
            lambda directory, name=name, image_size=image_size: save_layer(
                getattr(paddle.vision.models, name), sample_floats(2, 3, image_size, image_size), [0], directory
            ),
        )
    yield "transformer", lambda directory: save_layer(Translator, sample_integers(0, 49, 2, 7), [0, 1], directory)
    yield "decoder", lambda directory: save_layer(Decoder, sample_floats(2, 5, 8), [0, 1], directory)


def read_weight_declarations(graph: Path) -> dict[str, tuple[list[int], int]]:
    """Returns each weight's shape and data type code, by name."""
    if graph.suffix == ".json":
        ops = json.loads(graph.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
        return {op["A"][3]: (op["O"]["TT"]["D"][1], FLOAT32_CODE) for op in ops if op["#"] == "p"}
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(graph.read_bytes())
    tensors = {
        v.name: v.type.lod_tensor.tensor for b in program.blocks for v in b.vars if v.persistable and v.type.type == 7
    }
    return {name: (list(tensor.dims), tensor.data_type) for name, tensor in tensors.items()}


def sample_weight(name: str, shape: list[int]) -> np.ndarray:
    """Returns a random weight, scaled to keep a deep network's activations near 1."""
    if len(shape) > 1:
        fan_in = int(np.prod(shape[1:])) if len(shape) > 2 else min(shape)
        return (rng.standard_normal(shape) / np.sqrt(fan_in)).astype("float32")
    is_bias = any(substring in name for substring in (".b_", "offset", "bias", "mean")) or (
        "norm" in name and ".w_1" in name
    )
    return sample_floats(*shape, low=-0.2, high=0.2) if is_bias else sample_floats(*shape, low=0.8, high=1.2)


def serialize_tensor(shape: list[int], type_code: int, data: bytes) -> bytes:
    description = paddle.base.proto.framework_pb2.VarType.TensorDesc(
        data_type=type_code, dims=shape
    ).SerializeToString()
    return struct.pack("<IQIi", 0, 0, 0, len(description)) + description + data


def save_with_weights(graph: Path, directory: Path) -> None:
    shutil.copy(graph, directory / f"model{graph.suffix}")
    if declarations := sorted(read_weight_declarations(graph).items()):
        serialized_tensors = (
            serialize_tensor(shape, type_code, sample_weight(name, shape).tobytes())
            if type_code == FLOAT32_CODE
            else serialize_tensor([0], type_code, b"")
            for name, (shape, type_code) in declarations
        )
        (directory / "model.pdiparams").write_bytes(b"".join(serialized_tensors))
    paddle.enable_static()
    program, names, _ = paddle.static.load_inference_model(
        str(directory / "model"), paddle.static.Executor(paddle.CPUPlace())
    )
    block = program.global_block()
    feeds = (
        {op.attrs()["name"]: op.result(0) for op in block.ops if op.name() == "pd_op.data"} if IS_PIR else block.vars
    )
    inputs = []
    for name in names:
        declared_shape = feeds[name].shape
        shape = [
            size if size > 0 else 2 if axis == 0 else 96 if len(declared_shape) == 4 else 6
            for axis, size in enumerate(declared_shape)
        ]
        inputs.append(
            sample_integers(4, 6, *shape) if "int64" in str(feeds[name].dtype).lower() else sample_floats(*shape)
        )
    save_data(directory, inputs, run_saved_model(directory / "model", inputs))


def list_weightless_graphs(models_directory: Path) -> Iterator[tuple[str, Callable[[Path], None]]]:
    for graph in sorted(models_directory.glob("graph-*/*.json" if IS_PIR else "graph-*/*.pdmodel")):
        yield graph.parent.name, lambda directory, graph=graph: save_with_weights(graph, directory)
