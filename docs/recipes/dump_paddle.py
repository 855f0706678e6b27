"""Saves every tensor of a run in Paddle Inference: python dump_paddle.py GRAPH WEIGHTS INPUTS.npz DUMP.npz"""

import sys

import numpy as np
from paddle import inference

config = inference.Config(sys.argv[1], sys.argv[2])
config.switch_ir_optim(False)
predictor = inference.create_predictor(config)
tensors = dict(np.load(sys.argv[3]))
for name, value in tensors.items():
    predictor.get_input_handle(name).copy_from_cpu(value)


def record_tensor(operator: str, name: str, tensor: object) -> None:
    tensors.setdefault(name or f"{operator}_{len(tensors)}", np.array(tensor))


predictor.register_output_hook(record_tensor)
predictor.run()
tensors |= {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}
np.savez(sys.argv[4], **tensors)
