"""Checks single operators against ONNX Runtime, by writing cases for `opscope verify`. Run it with `./dev oracle-ops`.

If a directory is passed as the argument, the cases are kept there.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.oracle import microsoft_cases, ml_cases, peer, standard_cases
from tests.oracle.case import Case, convert_inputs_to_initializers

TOLERANCES = {"rtol": 1e-4, "atol": 1e-5}


def to_map_proto(scores: dict[int | str, float]) -> onnx.MapProto:
    values = numpy_helper.from_list([np.array(score, np.float32) for score in scores.values()])
    if isinstance(next(iter(scores)), str):
        return helper.make_map("", onnx.TensorProto.STRING, [str(key).encode() for key in scores], values)
    return helper.make_map("", onnx.TensorProto.INT64, list(scores), values)


def serialize_value(value: Any) -> bytes:
    if isinstance(value, list):
        return helper.make_sequence(
            "", onnx.SequenceProto.MAP, [to_map_proto(item) for item in value]
        ).SerializeToString()
    return numpy_helper.from_array(value.astype(object) if value.dtype.kind == "U" else value).SerializeToString()


def write_case(case: Case, directory: Path) -> None:
    outputs = case.expected
    if outputs is None:
        outputs = peer.create_session(case.model.SerializeToString(), "none", is_exact=True).run(None, case.inputs)
    data_directory = directory / "test_data_set_0"
    data_directory.mkdir(parents=True)
    onnx.save(case.model, directory / "model.onnx")
    (directory / "data.json").write_text(json.dumps(TOLERANCES))
    for prefix, values in (("input", case.inputs.values()), ("output", outputs)):
        for index, value in enumerate(values):
            (data_directory / f"{prefix}_{index}.pb").write_bytes(serialize_value(value))


def main() -> int:
    warnings.simplefilter("ignore", FutureWarning)
    peer.onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(sys.argv[1] if len(sys.argv) > 1 else temporary_directory)
        for case_index, case in enumerate(
            [*standard_cases.generate_cases(), *microsoft_cases.generate_cases(), *ml_cases.generate_cases()]
        ):
            for variant in (case, convert_inputs_to_initializers(case)) if len(case.inputs) > 1 else (case,):
                write_case(variant, root / f"{case_index:03}_{variant.name}")
        return subprocess.run([os.environ["OPSCOPE"], "verify", root], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
