"""Generates an unfused transformer decoder of any depth, as an exporter writes it. All blocks share one mask."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEAD_COUNT = 4


class DecoderBuilder:
    """Builds the decoder's nodes. The weights are external data in a sparse file, so they can be of any size."""

    def __init__(self, hidden_size: int) -> None:
        self.hidden_size = hidden_size
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.weight_bytes = 0

    def add_node(self, scope: str, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{scope}/{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def add_constant(self, value: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(value, f"constant_{len(self.weights)}"))
        return self.weights[-1].name

    def add_weight(self, scope: str, *shape: int) -> str:
        tensor = TensorProto(
            name=f"{scope}.weight_{len(self.weights)}",
            data_type=TensorProto.FLOAT,
            dims=shape,
            data_location=TensorProto.EXTERNAL,
        )
        byte_count = 4 * int(np.prod(shape))
        for key, value in (("location", "weights.data"), ("offset", self.weight_bytes), ("length", byte_count)):
            tensor.external_data.add(key=key, value=str(value))
        self.weight_bytes += byte_count
        self.weights.append(tensor)
        return tensor.name

    def add_linear(self, scope: str, x: str, input_factor: int = 1, output_factor: int = 1) -> str:
        matmul = self.add_node(
            scope,
            "MatMul",
            x,
            self.add_weight(scope, input_factor * self.hidden_size, output_factor * self.hidden_size),
        )
        return self.add_node(scope, "Add", matmul, self.add_weight(scope, output_factor * self.hidden_size))

    def add_layer_norm(self, scope: str, x: str) -> str:
        centered = self.add_node(scope, "Sub", x, self.add_node(scope, "ReduceMean", x, axes=[-1]))
        variance = self.add_node(scope, "ReduceMean", self.add_node(scope, "Mul", centered, centered), axes=[-1])
        deviation = self.add_node(
            scope, "Sqrt", self.add_node(scope, "Add", variance, self.add_constant(np.float32(1e-5)))
        )
        return self.add_node(
            scope, "Mul", self.add_node(scope, "Div", centered, deviation), self.add_weight(scope, self.hidden_size)
        )

    def add_attention(self, scope: str, x: str) -> str:
        leading_dims = self.add_node(scope, "Shape", x, end=2)
        head_shape = self.add_node(scope, "Concat", leading_dims, self.add_constant(np.array([HEAD_COUNT, -1])), axis=0)
        queries, keys, values = (
            self.add_node(
                scope,
                "Transpose",
                self.add_node(scope, "Reshape", self.add_linear(f"{scope}/{name}", x), head_shape),
                perm=permutation,
            )
            for name, permutation in (("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]))
        )
        scores = self.add_node(
            scope, "Mul", self.add_node(scope, "MatMul", queries, keys), self.add_constant(np.float32(0.125))
        )
        context = self.add_node(
            scope, "MatMul", self.add_node(scope, "Softmax", self.add_node(scope, "Add", scores, "mask")), values
        )
        merged_heads = self.add_node(
            scope,
            "Reshape",
            self.add_node(scope, "Transpose", context, perm=[0, 2, 1, 3]),
            self.add_node(scope, "Shape", x),
        )
        return self.add_linear(f"{scope}/out", merged_heads)

    def add_block(self, scope: str, x: str) -> str:
        x = self.add_node(
            scope, "Add", x, self.add_attention(f"{scope}/attention", self.add_layer_norm(f"{scope}/norm1", x))
        )
        hidden = self.add_linear(f"{scope}/mlp/up", self.add_layer_norm(f"{scope}/norm2", x), output_factor=4)
        gated = self.add_node(f"{scope}/mlp", "Mul", hidden, self.add_node(f"{scope}/mlp", "Sigmoid", hidden))
        return self.add_node(scope, "Add", x, self.add_linear(f"{scope}/mlp/down", gated, input_factor=4))


def save_decoder(directory: Path, node_count: int, hidden_size: int = 64) -> Path:
    builder, x, layer_index = DecoderBuilder(hidden_size), "x", 0
    while len(builder.nodes) < node_count:
        x, layer_index = builder.add_block(f"/layers.{layer_index}", x), layer_index + 1
    shapes = {
        "x": ["batch", "tokens", hidden_size],
        "mask": ["batch", 1, "tokens", "tokens"],
        x: ["batch", "tokens", hidden_size],
    }
    *inputs, output = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items())
    graph = helper.make_graph(builder.nodes, "decoder", inputs, [output], builder.weights)
    directory.mkdir()
    (directory / "model.onnx").write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )
    with open(directory / "weights.data", "wb") as file:
        file.truncate(builder.weight_bytes)
    return directory / "model.onnx"
