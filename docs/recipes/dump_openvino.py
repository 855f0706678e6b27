"""Saves every tensor of a run in OpenVINO: python dump_openvino.py MODEL INPUTS.npz DUMP.npz"""

import sys

import numpy as np
import openvino

core = openvino.Core()
model = core.read_model(sys.argv[1])
inputs = dict(np.load(sys.argv[2]))
nodes = [node for node in model.get_ordered_ops() if node.get_type_name() not in ("Constant", "Parameter", "Result")]
model.add_outputs([output for node in nodes for output in node.outputs() if output.get_names()])
# OpenVINO defaults to bf16 on some CPUs.
results = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)
np.savez(sys.argv[3], **inputs | {name: value for output, value in results.items() for name in output.get_names()})
