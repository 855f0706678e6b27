"""Cases for the com.microsoft operators, covering each input format."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from tests.oracle import microsoft_cache_cases, microsoft_layout_cases, microsoft_weight_cases
from tests.oracle.case import Case, make_i32, make_i64, make_node_case, sample_floats, sample_integers

BATCH_SIZE, TOKEN_COUNT, HEAD_COUNT, HEAD_SIZE = 2, 5, 4, 16
HIDDEN_SIZE = HEAD_COUNT * HEAD_SIZE


def make_case(op: str, *arguments: Any, **attributes: Any) -> Case:
    return make_node_case("com.microsoft." + op, *arguments, **attributes)


def sample_hidden_states(width: int = HIDDEN_SIZE, token_count: int = TOKEN_COUNT) -> np.ndarray:
    return sample_floats(BATCH_SIZE, token_count, width)


def sample_mask(*shape: int) -> np.ndarray:
    mask = sample_integers(np.int32, 0, 2, *shape)
    mask[..., 0] = 1
    return mask


def generate_fused_cases() -> Iterator[Case]:
    yield make_case("Gelu", [sample_hidden_states()])
    yield make_case("BiasGelu", [sample_hidden_states(), sample_floats(HIDDEN_SIZE)])
    yield make_case("FastGelu", [sample_hidden_states()])
    yield make_case("FastGelu", [sample_hidden_states(), sample_floats(HIDDEN_SIZE)])
    yield make_case("QuickGelu", [sample_hidden_states()], alpha=1.3)
    for trans_a, trans_b, trans_batch_a, trans_batch_b in product([0, 1], repeat=4):
        operands = [sample_floats(3, 3, 3, 3), sample_floats(3, 3, 3, 3)]
        yield make_case(
            "FusedMatMul",
            operands,
            transA=trans_a,
            transB=trans_b,
            transBatchA=trans_batch_a,
            transBatchB=trans_batch_b,
            alpha=0.5,
        )
    yield make_case("FusedMatMul", [sample_hidden_states(), sample_floats(7, HIDDEN_SIZE)], transB=1)
    activations = {"Relu": [], "Tanh": [], "LeakyRelu": [0.2], "Clip": [-0.5, 0.7], "HardSigmoid": [0.3, 0.4]}
    for name, parameters in activations.items():
        extra_attributes = {"activation_params": parameters} if parameters else {}
        inputs = [sample_floats(1, 4, 6, 6), sample_floats(6, 2, 3, 3), sample_floats(6), sample_floats(1, 6, 6, 6)]
        yield make_case("FusedConv", inputs, activation=name, group=2, pads=[1] * 4, **extra_attributes)
    matrices = [sample_floats(3, 8), sample_floats(5, 8), sample_floats(5)]
    yield make_case("FusedGemm", matrices, activation="LeakyRelu", activation_alpha=0.1, transB=1, alpha=0.5)
    yield make_case("FusedGemm", matrices, activation="ScaledTanh", activation_alpha=2.0, activation_beta=0.3, transB=1)

    vectors = [sample_floats(HIDDEN_SIZE) for _ in range(3)]
    for skip in (sample_hidden_states(), sample_floats(TOKEN_COUNT, HIDDEN_SIZE)):
        yield make_case("SkipLayerNormalization", [sample_hidden_states(), skip, *vectors], "x--x", epsilon=1e-3)
        yield make_case(
            "SkipSimplifiedLayerNormalization", [sample_hidden_states(), skip, *vectors[:2]], "x--x", epsilon=1e-3
        )
    yield make_case("SkipLayerNormalization", [sample_hidden_states(), sample_hidden_states(), vectors[0]])
    yield make_node_case("SimplifiedLayerNormalization", [sample_hidden_states(), vectors[0]], 2, epsilon=1e-3)
    ids = [sample_integers(np.int32, 0, limit, BATCH_SIZE, TOKEN_COUNT) for limit in (400, 2, 9)]
    tables = [sample_floats(400, HIDDEN_SIZE), sample_floats(9, HIDDEN_SIZE), sample_floats(2, HIDDEN_SIZE)]
    mask = np.array([[1, 1, 1, 0, 0], [1] * 5], np.int32)
    yield make_case("EmbedLayerNormalization", [*ids[:2], *tables, *vectors[:2], mask, ids[2]], 3)
    yield make_case("EmbedLayerNormalization", [ids[0], None, *tables[:2], None, *vectors[:2]], 2)


def generate_attention_cases() -> Iterator[Case]:
    projection = [
        sample_hidden_states(),
        sample_floats(HIDDEN_SIZE, 3 * HIDDEN_SIZE) / 4,
        sample_floats(3 * HIDDEN_SIZE),
    ]
    masks = [
        None,
        make_i32(3, 5),
        make_i32(4, 5, 1, 0),
        sample_mask(BATCH_SIZE, TOKEN_COUNT),
        sample_mask(BATCH_SIZE, TOKEN_COUNT, TOKEN_COUNT),
    ]
    for mask in masks:
        yield make_case(
            "Attention",
            [*projection, mask, None, sample_floats(1, HEAD_COUNT, TOKEN_COUNT, TOKEN_COUNT)],
            num_heads=HEAD_COUNT,
        )
    past = sample_floats(2, BATCH_SIZE, HEAD_COUNT, 3, HEAD_SIZE)
    yield make_case(
        "Attention",
        [*projection, sample_mask(BATCH_SIZE, 8), past],
        2,
        num_heads=HEAD_COUNT,
        unidirectional=1,
        scale=0.3,
    )
    yield make_case(
        "Attention",
        [sample_hidden_states(), sample_floats(HIDDEN_SIZE, 40), sample_floats(40)],
        num_heads=HEAD_COUNT,
        qkv_hidden_sizes=[8, 8, 24],
    )
    quantized = [
        sample_integers(np.uint8, 0, 256, BATCH_SIZE, TOKEN_COUNT, HIDDEN_SIZE),
        sample_integers(np.int8, -60, 60, HIDDEN_SIZE, 3 * HIDDEN_SIZE),
    ]
    scales = [np.float32(0.01), np.float32(0.003)]
    yield make_case(
        "QAttention", [*quantized, projection[2], *scales, masks[3], np.uint8(120), np.int8(0)], num_heads=HEAD_COUNT
    )

    for mask, bias in product(
        [None, make_i32(4, 7), sample_mask(BATCH_SIZE, 7), sample_mask(BATCH_SIZE, TOKEN_COUNT, 7)],
        [None, sample_floats(2 * HIDDEN_SIZE + 8)],
    ):
        inputs = [
            sample_hidden_states(),
            sample_hidden_states(token_count=7),
            sample_hidden_states(8, 7),
            bias,
            mask,
            sample_floats(BATCH_SIZE, 1, TOKEN_COUNT, 7),
        ]
        yield make_case("MultiHeadAttention", inputs, num_heads=HEAD_COUNT)
    yield make_case(
        "MultiHeadAttention",
        [sample_hidden_states(), *sample_floats(2, BATCH_SIZE, HEAD_COUNT, 7, HEAD_SIZE), projection[2]],
        num_heads=HEAD_COUNT,
    )
    inputs = [sample_hidden_states(), sample_hidden_states(), sample_hidden_states(), projection[2], None, None, *past]
    yield make_case("MultiHeadAttention", inputs, 3, num_heads=HEAD_COUNT, unidirectional=1)

    for interleaved, positions in product(
        [0, 1], [make_i64(3), sample_integers(np.int64, 0, 20, BATCH_SIZE, TOKEN_COUNT)]
    ):
        yield make_case(
            "RotaryEmbedding",
            [sample_hidden_states(), positions, *sample_floats(2, 20, HEAD_SIZE // 2)],
            interleaved=interleaved,
        )
        inputs = [sample_floats(BATCH_SIZE, HEAD_COUNT, TOKEN_COUNT, HEAD_SIZE), positions, *sample_floats(2, 20, 4)]
        yield make_case(
            "RotaryEmbedding", inputs, interleaved=interleaved, rotary_embedding_dim=8, num_heads=HEAD_COUNT
        )


def generate_group_query_cases() -> Iterator[Case]:
    def make_step_case(
        query_length: int,
        last_indices: list[int],
        *extra_inputs: np.ndarray | None,
        is_packed: bool = False,
        **extra_attributes: Any,
    ) -> Case:
        qkv = [
            sample_hidden_states(HIDDEN_SIZE, query_length),
            sample_hidden_states(2 * HEAD_SIZE, query_length),
            sample_hidden_states(2 * HEAD_SIZE, query_length),
        ]
        if is_packed:
            qkv = [np.concatenate(qkv, 2), None, None]
        total_length = max(last_indices) + 1
        past = sample_floats(2, BATCH_SIZE, 2, total_length - query_length, HEAD_SIZE)
        inputs = [*qkv, *past, make_i32(*last_indices), np.int32(total_length), *extra_inputs]
        return make_case("GroupQueryAttention", inputs, 3, num_heads=HEAD_COUNT, kv_num_heads=2, **extra_attributes)

    rotary_caches = list(sample_floats(2, 20, HEAD_SIZE // 2))
    for query_length, last_indices in [(5, [4, 4]), (1, [6, 3])]:
        yield make_step_case(query_length, last_indices)
        yield make_step_case(query_length, last_indices, is_packed=True, softcap=0.5, scale=0.7)
        yield make_step_case(query_length, last_indices, local_window_size=2)
        yield make_step_case(query_length, last_indices, smooth_softmax=1)
        yield make_step_case(query_length, last_indices, *rotary_caches, do_rotary=1)
        yield make_step_case(
            query_length, last_indices, *rotary_caches, do_rotary=1, rotary_interleaved=1, is_packed=True
        )
        yield make_step_case(
            query_length,
            last_indices,
            None,
            None,
            None,
            sample_floats(BATCH_SIZE, 1, query_length, max(last_indices) + 1),
            sample_floats(HEAD_COUNT),
        )


def generate_quantized_matmul_cases() -> Iterator[Case]:
    a = sample_integers(np.uint8, 0, 256, BATCH_SIZE, TOKEN_COUNT, 32)
    for dtype, low, is_per_column in [(np.int8, -60, True), (np.uint8, 0, True), (np.int8, -60, False)]:
        weight = sample_integers(dtype, low, low + 120, 32, 19)
        shape = (19,) if is_per_column else ()
        scale, zero_point = sample_floats(*shape, low=0.001, high=0.01), sample_integers(dtype, 0, 9, *shape)
        yield make_case(
            "MatMulIntegerToFloat", [a, weight, np.float32(0.02), scale, np.uint8(99), zero_point, sample_floats(19)]
        )
        yield make_case(
            "DynamicQuantizeMatMul", [sample_hidden_states(32), weight, scale, zero_point, sample_floats(19)]
        )
        inputs = [
            a[0],
            np.float32(0.02),
            np.uint8(99),
            weight.T.copy(),
            scale,
            zero_point,
            sample_integers(np.int32, -99, 99, 19),
        ]
        yield make_case("QGemm", inputs, transB=1, alpha=0.5)
        yield make_case("QGemm", [*inputs, np.float32(0.0537), np.uint8(120)], transB=1)

    for bits, k, zero_point_format in product([2, 4, 8], [64, 70], ["none", "packed", "float"]):
        if zero_point_format == "float" and bits != 4:
            continue
        block_count = -(-k // 16)
        zero_point = {
            "none": None,
            "packed": sample_integers(np.uint8, 0, 256, 19, -(-block_count * bits // 8)),
            "float": sample_floats(19, block_count, low=5, high=9),
        }[zero_point_format]
        weight = sample_integers(np.uint8, 0, 256, 19, block_count, 2 * bits)
        inputs = [
            sample_hidden_states(k),
            weight,
            sample_floats(19, block_count) / 2**bits,
            zero_point,
            None,
            sample_floats(19),
        ]
        yield make_case("MatMulNBits", inputs, K=k, N=19, bits=bits, block_size=16)
    inputs = [
        sample_hidden_states(64),
        sample_integers(np.uint8, 0, 256, 19, 4, 8),
        sample_floats(19, 4),
        None,
        sample_integers(np.int32, 0, 4, 64),
    ]
    yield make_case("MatMulNBits", inputs, K=64, N=19, bits=4, block_size=16)

    for shape, direction in [((1,), "forward"), ((2, 24), "bidirectional")]:
        direction_count = shape[0]
        weights = [sample_integers(np.int8, -60, 60, direction_count, k, 24) for k in (7, 6)]
        parameters = [sample_floats(*shape, low=0.004, high=0.008), np.zeros(shape, np.int8)] * 2
        inputs = [
            sample_floats(4, 1, 7),
            *weights,
            sample_floats(direction_count, 48),
            None,
            *sample_floats(2, direction_count, 1, 6),
            None,
            *parameters,
        ]
        yield make_case("DynamicQuantizeLSTM", inputs, 3, hidden_size=6, direction=direction)


def generate_qlinear_cases() -> Iterator[Case]:
    for dtype, low in [(np.uint8, 0), (np.int8, -128)]:

        def sample_quantized(*shape: int, dtype: type = dtype, low: int = low) -> list[np.ndarray]:
            return [
                sample_integers(dtype, low, low + 256, *shape),
                sample_floats(low=0.01, high=0.02),
                dtype(low + 120),
            ]

        output_quantization = [np.float32(0.01731), dtype(low + 100)]
        yield make_case("QLinearAdd", [*sample_quantized(2, 3, 4), *sample_quantized(3, 1), *output_quantization])
        yield make_case("QLinearMul", [*sample_quantized(2, 3, 4), *sample_quantized(4), *output_quantization])
        yield make_case("QLinearSigmoid", [*sample_quantized(30), *output_quantization])
        yield make_case("QLinearLeakyRelu", [*sample_quantized(30), *output_quantization], alpha=0.2)
        yield make_case(
            "QLinearConcat", [*output_quantization, *sample_quantized(2, 3), *sample_quantized(2, 5)], axis=1
        )
        yield make_case(
            "QLinearWhere",
            [sample_floats(3, 4) > 0, *sample_quantized(3, 4), *sample_quantized(4), *output_quantization],
        )
        for opset in (11, 13):
            softmax = make_case("QLinearSoftmax", [*sample_quantized(2, 3, 4), np.float32(1 / 256), dtype(low)], axis=1)
            softmax.model.graph.node[0].attribute.add(name="opset", i=opset, type=2)
            yield softmax
        for channels_last in (0, 1):
            yield make_case(
                "QLinearGlobalAveragePool",
                [*sample_quantized(2, 3, 4, 5), *output_quantization],
                channels_last=channels_last,
            )
            window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 0], "channels_last": channels_last}
            yield make_case("QLinearAveragePool", [*sample_quantized(2, 4, 4, 5), *output_quantization], **window)
            weight = [
                sample_integers(np.int8, -20, 20, 6, 4, 3, 3),
                sample_floats(6, low=0.002, high=0.004),
                np.zeros(6, np.int8),
            ]
            yield make_case(
                "QLinearConv",
                [*sample_quantized(1, 4, 4, 4), *weight, *output_quantization],
                pads=[1] * 4,
                channels_last=channels_last,
            )
        yield make_case("QuantizeLinear", [sample_floats(3, 4), *output_quantization])
        yield make_case("DequantizeLinear", sample_quantized(3, 4))


def generate_cases() -> Iterator[Case]:
    for generate_family in (
        generate_fused_cases,
        generate_attention_cases,
        generate_group_query_cases,
        generate_quantized_matmul_cases,
        generate_qlinear_cases,
    ):
        yield from generate_family()
    for module in (microsoft_cache_cases, microsoft_layout_cases, microsoft_weight_cases):
        yield from module.generate_cases()
