"""Saves every tensor of a run in ONNX Runtime: python dump_onnxruntime.py MODEL INPUTS.npz DUMP.npz"""

import sys

import numpy as np
import onnx
import onnxruntime

model = onnx.load(sys.argv[1])
inputs = dict(np.load(sys.argv[2]))
model.graph.output.extend(onnx.ValueInfoProto(name=name) for node in model.graph.node for name in node.output if name)
session = onnxruntime.InferenceSession(model.SerializeToString())
values = zip(session.get_outputs(), session.run(None, inputs), strict=True)
np.savez(sys.argv[3], **inputs | {output.name: value for output, value in values if isinstance(value, np.ndarray)})
