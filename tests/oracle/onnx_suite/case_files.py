"""Writes a test case in the directory layout that `opscope verify` reads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

DataSet = tuple[Sequence[Any], Sequence[Any]]


def serialize_value(value: Any, declaration: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    converters = {
        "map_type": numpy_helper.from_dict,
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
    }
    if convert := converters.get(declaration.type.WhichOneof("value")):
        return convert(value, declaration.name).SerializeToString()
    return numpy_helper.from_array(np.asarray(value), declaration.name).SerializeToString()


def write_case(directory: Path, model: onnx.ModelProto, data_sets: Sequence[DataSet], rtol: float, atol: float) -> None:
    directory.mkdir(parents=True)
    onnx.save(model, directory / "model.onnx")
    (directory / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}))
    graph = model.graph
    for set_index, (inputs, outputs) in enumerate(data_sets):
        data_directory = directory / f"test_data_set_{set_index}"
        data_directory.mkdir()
        for prefix, values, declarations in (("input", inputs, graph.input), ("output", outputs, graph.output)):
            for index, value in enumerate(values):
                (data_directory / f"{prefix}_{index}.pb").write_bytes(serialize_value(value, declarations[index]))
