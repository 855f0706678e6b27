"""Cases for the com.microsoft attention operators, covering each state of the key-value cache."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import onnx

from tests.oracle import peer
from tests.oracle.case import Case, make_i32, make_node_case, sample_floats, sample_integers

HEAD_COUNT, KV_HEAD_COUNT, HEAD_SIZE = 4, 2, 32


def make_group_query_case(
    query_length: int, capacity: int, lengths: list[int], total_length: int, features: str, **attributes: Any
) -> Case:
    """`lengths` counts each batch entry's tokens after the step. `features` names the optional inputs."""
    batch_size = len(lengths)
    kv_length = 0 if "shared" in features else query_length
    qkv = [
        sample_floats(batch_size, query_length, HEAD_COUNT * HEAD_SIZE),
        *sample_floats(2, batch_size, kv_length, 2 * HEAD_SIZE),
    ]
    if "packed" in features:
        qkv = [np.concatenate(qkv, 2), None, None]
    inputs = [
        *qkv,
        *sample_floats(2, batch_size, KV_HEAD_COUNT, capacity, HEAD_SIZE),
        make_i32(*lengths) - 1,
        np.int32(total_length),
    ]
    inputs += [None] * 10
    if "rotary" in features:
        inputs[7:9] = sample_floats(2, 40, HEAD_SIZE // (4 if "partial" in features else 2))
        attributes["do_rotary"] = 1
    if "positions" in features:
        inputs[9] = sample_integers(np.int64, 0, 20, batch_size, query_length)
    if "bias" in features:
        inputs[10] = sample_floats(1, HEAD_COUNT, query_length, total_length)
    if "sink" in features:
        inputs[11] = sample_floats(HEAD_COUNT)
    inputs[16] = attributes.pop("query_seqlens", None)
    while inputs[-1] is None:
        inputs.pop()
    output_count = 4 if "qk_output" in attributes else 3
    attributes |= {"num_heads": HEAD_COUNT, "kv_num_heads": KV_HEAD_COUNT}
    return make_node_case("com.microsoft.GroupQueryAttention", inputs, output_count, **attributes)


def generate_group_query_cases() -> Iterator[Case]:
    # Query length, past cache capacity, lengths after the step, total_sequence_length.
    prompts = [(5, 0, [5, 5], 5), (5, 0, [5, 2], 5), (5, 9, [3, 5], 5)]
    decode_steps = [(1, 6, [7, 4], 7), (1, 9, [7, 4], 7), (3, 4, [7], 7), (3, 9, [7], 7)]
    features = ["", "packed rotary", "partial rotary", "rotary positions", "bias", "sink", "bias sink packed"]
    options = [{"softcap": 0.5}, {"causal": 0}, {"qk_output": 1, "softcap": 0.5}, {"qk_output": 2}]
    for step in prompts + decode_steps:
        for feature in features:
            yield make_group_query_case(*step, feature)
        for option in options:
            yield make_group_query_case(*step, "bias", **option)
        yield make_group_query_case(*step, "rotary", local_window_size=2)
    for step in decode_steps:
        yield make_group_query_case(*step, "bias sink", local_window_size=3, softcap=0.5)

    shared_steps = [(1, 5, [5], 5), (1, 8, [5, 3], 5), (3, 7, [7], 7), (4, 4, [4, 2], 4), (4, 6, [4], 4)]
    for step, feature in product(shared_steps, ["shared", "shared rotary", "shared rotary positions", "shared bias"]):
        yield make_group_query_case(*step, feature)
    yield make_group_query_case(3, 7, [7], 7, "shared", local_window_size=2)

    for feature, option in product(["", "rotary", "rotary positions"], [{}, {"local_window_size": 2}]):
        case = make_group_query_case(3, 9, [5, 2, 4], 9, feature, query_seqlens=make_i32(3, 2, 0), **option)
        expected = peer.create_session(case.model.SerializeToString(), "none").run(None, case.inputs)
        # The output's padding rows are unspecified; Opscope writes zeros.
        expected[0][1, 2:] = expected[0][2] = 0
        yield replace(case, expected=expected)


def generate_windowed_cache_cases() -> Iterator[Case]:
    """Rows past the resident ones are unspecified, so each step ends with a full cache."""
    for step, feature in product([(1, 3, [8, 5], 8), (7, 3, [7], 7), (2, 5, [8], 8), (4, 5, [11], 11)], ["", "bias"]):
        yield make_group_query_case(*step, feature + " rotary", local_window_size=3, sliding_window_cache=1)


def generate_decoder_cases() -> Iterator[Case]:
    batch_size, capacity, hidden_size = 4, 6, HEAD_COUNT * HEAD_SIZE
    attributes = {"num_heads": HEAD_COUNT, "mask_filter_value": -3.0}

    def make_case(inputs: list[np.ndarray | None], outputs: int | str, **extra_attributes: Any) -> Case:
        case = make_node_case(
            "com.microsoft.DecoderMaskedMultiHeadAttention", inputs, outputs, **attributes, **extra_attributes
        )
        for output in case.model.graph.output:
            output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        return case

    qkv = list(sample_floats(3, batch_size, 1, hidden_size))
    past = list(sample_floats(2, batch_size, HEAD_COUNT, capacity, HEAD_SIZE))
    bias = sample_floats(3 * hidden_size)
    indirection = sample_integers(np.int32, 0, 2, 2, 2, capacity)
    for past_length, beams in product([0, 3, 5], [[None, None], [make_i32(2), indirection]]):
        mask = sample_integers(np.int32, 0, 2, batch_size, past_length + 1)
        cache = [*past, make_i32(past_length), *beams]
        yield make_case([*qkv, None, None, *cache], 3, past_present_share_buffer=1, scale=0.3)
        inputs = [*qkv, mask, sample_floats(1, 1, 1, past_length + 1), *cache, bias]
        yield make_case(inputs, 4, past_present_share_buffer=1, output_qk=1)
        inputs = [*qkv, bias, None, None, *past, make_i32(past_length), beams[1]]
        yield make_node_case("com.microsoft.MultiHeadAttention", inputs, 3, num_heads=HEAD_COUNT)
    yield make_case([qkv[0], *past], 1)
    mask = sample_integers(np.int32, 0, 2, batch_size, capacity)
    yield make_case([qkv[0], *past, mask, *[None] * 6, bias], "x--x", output_qk=1)


def generate_cases() -> Iterator[Case]:
    for generate_family in (generate_group_query_cases, generate_windowed_cache_cases, generate_decoder_cases):
        yield from generate_family()
