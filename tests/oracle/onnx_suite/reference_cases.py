"""Cases for features of opsets 25 to 29 that ONNX's node tests omit. ReferenceEvaluator computes the outputs."""

from collections.abc import Iterator
from itertools import product

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from tests.oracle.case import Case, make_i64, make_node_case, rng, sample_floats, sample_integers

OPSET = 29


def generate_gguf_cases() -> Iterator[Case]:
    # Enough random blocks to use every codebook entry.
    block_count = 1024
    for name, code in GGUF_FORMATS.items():
        element_count, byte_count = GGUF_BLOCK_SIZES[code]
        blocks = sample_integers(np.uint8, 0, 256, block_count * byte_count)
        yield make_node_case("DequantizePacked", [blocks], opset=OPSET, format=name, shape=[block_count, element_count])


def generate_float6_cases() -> Iterator[Case]:
    values = np.concatenate([np.arange(-1024, 1025) / 32, [np.inf, -np.inf, np.nan, 1e-9]]).astype(np.float32)
    for dtype in (ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        all_values = (np.arange(67, dtype=np.uint8) % 64).view(dtype)
        yield make_node_case("Cast", [values], opset=OPSET, to=code)
        yield make_node_case("Cast", [all_values], opset=OPSET, to=TensorProto.FLOAT)
        yield make_node_case("QuantizeLinear", [values, np.float32(2)], opset=OPSET, output_dtype=code)
        yield make_node_case("DequantizeLinear", [all_values, np.float32(0.3)], opset=OPSET)


def generate_packing_cases() -> Iterator[Case]:
    formats = [(2**bits, 1) for bits in range(1, 9)] + [(3, 5), (3, 39), (5, 3), (2, 62), (255, 7)]
    for (radix, group_size), word_type, axis in product(formats, [TensorProto.UINT8, TensorProto.UINT32], [1, -1]):
        options = {"radix": radix, "group_size": group_size} if group_size > 1 else {"bits": radix.bit_length() - 1}
        codes = sample_integers(np.uint8, 0, radix, 2, 83, 11)
        yield make_node_case("Pack", [codes], opset=OPSET, axis=axis, output_type=word_type, **options)


def generate_attention_cases() -> Iterator[Case]:
    windows = [(-1, -1), (0, 0), (2, -1), (-1, 1), (1, 3)]
    for (left, right), is_causal, cache, mask_type in product(
        windows, [0, 1], ["none", "past", "external"], [None, bool, np.float32]
    ):
        key_head_count, key_count = int(rng.integers(1, 3)), int(rng.integers(2, 9))
        inputs = [
            sample_floats(2, 2, 5, 8),
            sample_floats(2, key_head_count, key_count, 8),
            sample_floats(2, key_head_count, key_count, 4),
        ]
        is_allowed = rng.random((2, 1, 5, key_count + (3 if cache == "past" else 0))) < 0.5
        masks = {
            None: None,
            bool: is_allowed,
            np.float32: np.where(is_allowed, sample_floats(*is_allowed.shape), -np.inf),
        }
        inputs.append(masks[mask_type])
        if cache == "past":
            inputs += [sample_floats(2, key_head_count, 3, 8), sample_floats(2, key_head_count, 3, 4)]
        if cache == "external":
            inputs += [None, None, sample_integers(np.int64, 0, key_count + 1, 2)]
        options = {"left_window_size": left, "right_window_size": right, "is_causal": is_causal}
        yield make_node_case("Attention", inputs, opset=25, **options)
        yield make_node_case("Attention", inputs, "x--x", opset=25, qk_matmul_output_mode=3, softcap=2.0, **options)


def generate_stateful_cases() -> Iterator[Case]:
    for rule, (query_head_count, key_head_count, value_head_count), is_per_element in product(
        ["linear", "gated", "delta", "gated_delta"], [(2, 2, 0), (6, 2, 0), (2, 2, 6)], [False, True]
    ):
        head_count = value_head_count or key_head_count
        inputs = [
            sample_floats(2, 7, query_head_count * 3),
            sample_floats(2, 7, key_head_count * 3),
            sample_floats(2, 7, head_count * 5),
            sample_floats(2, head_count, 3, 5),
        ]
        inputs.append(
            sample_floats(2, 7, head_count * (3 if is_per_element else 1), high=0) if "gated" in rule else None
        )
        inputs.append(sample_floats(2, 7, head_count if is_per_element else 1, low=0) if "delta" in rule else None)
        options = {"q_num_heads": query_head_count, "kv_num_heads": key_head_count, "v_num_heads": value_head_count}
        yield make_node_case("LinearAttention", inputs, 3, opset=OPSET, update_rule=rule, **options)
    for kernel_size, dilation, length in product([1, 4], [1, 3], [1, 20]):
        inputs = [
            sample_floats(2, 5, length),
            sample_floats(5, 1, kernel_size),
            sample_floats(5),
            sample_floats(2, 5, (kernel_size - 1) * dilation),
        ]
        yield make_node_case("CausalConvWithState", inputs, 2, opset=OPSET, dilation=dilation, activation="silu")


def generate_miscellaneous_cases() -> Iterator[Case]:
    for transposes_a, transposes_b, bias_shape in product([0, 1], [0, 1], [(), (5,), (2, 1, 5)]):
        a = sample_floats(2, 4, 3) if transposes_a else sample_floats(2, 3, 4)
        inputs = [a, sample_floats(5, 4) if transposes_b else sample_floats(4, 5), sample_floats(*bias_shape)]
        yield make_node_case("Gemm", inputs, opset=OPSET, transA=transposes_a, transB=transposes_b, beta=0.5)
    for dtype in (np.int8, np.int64, np.float32):
        data, updates = sample_integers(dtype, -128, 128, 3, 4), sample_integers(dtype, -128, 128, 9, 4)
        options = {"opset": OPSET, "reduction": "mean"}
        yield make_node_case("ScatterElements", [data, sample_integers(np.int32, -3, 3, 9, 4), updates], **options)
        yield make_node_case("ScatterND", [data, sample_integers(np.int32, -3, 3, 9, 1), updates], **options)
    yield make_node_case("MeanVarianceNormalization", [sample_floats(2, 3, 4)], opset=OPSET, axes=[-1], epsilon=0.5)
    for mode, policy in product(["nearest", "linear"], ["not_larger", "not_smaller"]):
        options = {"mode": mode, "keep_aspect_ratio_policy": policy, "axes": [1, 0]}
        yield make_node_case("Resize", [sample_floats(8, 12), None, None, make_i64(9, 9)], opset=OPSET, **options)


def generate_cases() -> Iterator[Case]:
    yield from generate_gguf_cases()
    yield from generate_float6_cases()
    yield from generate_packing_cases()
    yield from generate_attention_cases()
    yield from generate_stateful_cases()
    yield from generate_miscellaneous_cases()
