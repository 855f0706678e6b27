"""Random cases for network layers and detection postprocessing."""

from typing import Any

import numpy as np
import paddle
from paddle.nn import functional
from paddle.vision import ops

from tests.oracle.paddle.case import (
    IS_PIR,
    Case,
    append_legacy_op,
    rng,
    sample_bool,
    sample_choice,
    sample_floats,
    sample_int,
    sample_integers,
    sample_sizes,
)

LAYOUTS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def sample_image(
    rank: int, channel_count: int, low: int = 4, high: int = 9, *, allows_channels_last: bool = True
) -> tuple[np.ndarray, str, list[int]]:
    """Returns a random image tensor, its data format and its dynamic axes."""
    is_channels_last = allows_channels_last and sample_choice(False, False, True)
    x = sample_floats(sample_int(1, 2), channel_count, *sample_sizes(rank, low, high))
    spatial_axes = range(1, rank + 1) if is_channels_last else range(2, rank + 2)
    return (
        np.ascontiguousarray(np.moveaxis(x, 1, -1)) if is_channels_last else x,
        LAYOUTS[rank][is_channels_last],
        sample_choice([], [0, *spatial_axes]),
    )


def sample_padding(rank: int) -> Any:
    return sample_choice("SAME", "VALID", sample_int(0, 1), sample_sizes(rank, 0, 2), sample_sizes(2 * rank, 0, 2))


def make_conv_case() -> Case:
    rank, group_count, channels_per_group = sample_choice(1, 2, 2, 2, 3), sample_choice(1, 1, 2, 3), sample_int(1, 2)
    x, layout, dynamic_axes = sample_image(rank, group_count * channels_per_group, 6)
    strides = sample_sizes(rank, 1, 3)
    settings = {
        "stride": strides,
        "padding": sample_padding(rank),
        "dilation": sample_sizes(rank, 1, 2),
        "groups": group_count,
        "data_format": layout,
    }
    if sample_bool():
        name = f"conv{rank}d"
        weight = sample_floats(group_count * sample_int(1, 2), channels_per_group, *sample_sizes(rank, 1, 3))
    else:
        name = f"conv{rank}d_transpose"
        weight = sample_floats(group_count * channels_per_group, sample_int(1, 2), *sample_sizes(rank, 1, 3))
        settings["output_padding"] = [sample_int(0, stride - 1) * sample_bool() for stride in strides]
    return Case(name, lambda x, weight: getattr(functional, name)(x, weight, **settings), [x, weight], dynamic_axes)


def make_deform_conv_case() -> Case:
    group_count = sample_choice(1, 2)
    offset_group_count = sample_choice(1, 2)
    stride = sample_int(1, 2)
    dilation = sample_int(1, 2)
    output_size = (7 + 2 - 2 * dilation - 1) // stride + 1
    inputs = [
        sample_floats(2, 4, 7, 7),
        sample_floats(2, offset_group_count * 18, output_size, output_size),
        sample_floats(4, 4 // group_count, 3, 3),
        sample_floats(2, offset_group_count * 9, output_size, output_size, low=0),
    ]
    return Case(
        "deformable",
        lambda x, offset, weight, mask=None: ops.deform_conv2d(
            x, offset, weight, None, stride, 1, dilation, offset_group_count, group_count, mask
        ),
        inputs[: sample_choice(3, 4)],
    )


def make_pool_case() -> Case:
    rank, kind, returns_mask = sample_choice(1, 2, 2, 2, 3), sample_choice("max", "avg"), sample_bool()
    x, layout, dynamic_axes = sample_image(rank, 2, allows_channels_last=rank > 1 and not returns_mask)
    settings = {
        "kernel_size": sample_sizes(rank, 1, 4),
        "stride": sample_sizes(rank, 1, 3),
        "padding": sample_padding(rank),
        "ceil_mode": sample_bool(),
    }
    settings |= {"return_mask": returns_mask} if kind == "max" else {"exclusive": sample_bool()}
    settings |= {"data_format": layout} if rank > 1 else {}
    return Case(f"{kind}_pool", lambda x: getattr(functional, f"{kind}_pool{rank}d")(x, **settings), [x], dynamic_axes)


def make_adaptive_pool_case() -> Case:
    rank, kind = sample_choice(1, 2, 2, 3), sample_choice("max", "avg")
    x, layout, dynamic_axes = sample_image(rank, 2, 2, allows_channels_last=rank > 1 and kind == "avg")
    output_size = sample_sizes(rank, 1, sample_choice(1, 4, 7))
    settings = {"return_mask": sample_bool()} if kind == "max" else {"data_format": layout} if rank > 1 else {}
    pool = getattr(functional, f"adaptive_{kind}_pool{rank}d")
    return Case(
        f"adaptive_{kind}",
        lambda x: pool(x, output_size if rank > 1 else output_size[0], **settings),
        [x],
        dynamic_axes,
    )


def make_interpolation_case() -> Case:
    mode, rank = sample_choice(
        ("nearest", 2),
        ("nearest", 2),
        ("nearest", 3),
        ("linear", 1),
        ("bilinear", 2),
        ("bilinear", 2),
        ("bicubic", 2),
        ("trilinear", 3),
    )
    x, layout, dynamic_axes = sample_image(rank, 2, sample_choice(1, 3), 14 if rank < 3 else 5)
    settings = {
        "mode": mode,
        "align_corners": mode != "nearest" and sample_bool(),
        "align_mode": sample_int(0, 1),
        "data_format": layout.replace("L", "W"),
    }
    output_size = sample_sizes(rank, 1, 22 if rank < 3 else 6)
    scales = [sample_choice(0.4, 0.5, 0.7, 1.0, 1.05, 1.5, 2.0, 2.0, 3.0, 3.3) for _ in range(rank)]
    return sample_choice(
        Case(f"{mode}_size", lambda x: functional.interpolate(x, output_size, **settings), [x], dynamic_axes),
        Case(f"{mode}_scale", lambda x: functional.interpolate(x, None, scales, **settings), [x], dynamic_axes),
        Case(
            f"{mode}_size_tensor",
            lambda x, size: functional.interpolate(x, size, **settings),
            [x, np.array(output_size, "int32")],
            dynamic_axes,
        ),
        Case(
            f"{mode}_scale_tensor",
            lambda x, scale: functional.interpolate(x, None, scale, **settings),
            [x, np.array(scales, "float32")],
            dynamic_axes,
        ),
    )


def make_legacy_interpolation_case() -> Case | None:
    method, x = sample_choice("nearest", "bilinear"), sample_floats(1, 2, *sample_sizes(2, 3, 9))
    settings = sample_choice(
        {"scale": sample_choice(0.5, 1.5, 2.0)}, {"out_h": sample_int(1, 12), "out_w": sample_int(1, 12)}
    )
    settings |= {"interp_method": method, "align_corners": sample_bool(), "align_mode": sample_int(0, 1)}
    return (
        None
        if IS_PIR
        else Case(
            f"old_{method}",
            lambda x: append_legacy_op(f"{method}_interp", {"X": x}, {"Out": "float32"}, **settings),
            [x],
            sample_choice([], [2, 3]),
        )
    )


def make_pad_case() -> Case:
    rank = sample_int(1, 3)
    x, layout, dynamic_axes = sample_image(rank, 2)
    pads, mode = sample_sizes(2 * rank, 0, 3), sample_choice("constant", "reflect", "replicate", "circular")
    return Case(f"pad_{mode}", lambda x: functional.pad(x, pads, mode, 0.5, layout), [x], dynamic_axes)


def make_normalization_case() -> Case:
    x, layout, dynamic_axes = sample_image(sample_int(1, 3), 4, 2, 4)
    scale = sample_floats(4)
    bias = sample_floats(4)
    epsilon = sample_choice(1e-5, 9e-4)
    uses_global_stats = sample_bool()
    normalized_shape = list(x.shape[sample_int(1, x.ndim - 1) :])
    count = int(np.prod(normalized_shape))
    return sample_choice(
        Case(
            "batch_norm",
            lambda *tensors: functional.batch_norm(*tensors, False, 0.9, epsilon, layout, uses_global_stats),
            [x, sample_floats(4), sample_floats(4, low=0.5), scale, bias],
            dynamic_axes,
        ),
        Case(
            "layer_norm",
            lambda x, *affine: functional.layer_norm(x, normalized_shape, *affine, epsilon=epsilon),
            [x, sample_floats(count), sample_floats(count)][: sample_int(1, 3)],
        ),
        Case(
            "group_norm",
            lambda x: paddle.nn.GroupNorm(sample_choice(1, 2, 4), 4, epsilon, data_format=layout)(x),
            [x],
            dynamic_axes,
        ),
        Case(
            "instance_norm",
            lambda x, scale, bias: functional.instance_norm(x, weight=scale, bias=bias, eps=epsilon),
            [sample_floats(2, 4, *x.shape[2:]), scale, bias],
        ),
        Case(
            "prelu",
            lambda x, alpha: functional.prelu(x, alpha, layout),
            [x, sample_floats(sample_choice(1, 4))],
            dynamic_axes,
        ),
        Case(
            "normalize", lambda x: functional.normalize(x, sample_choice(1, 2), sample_choice(1, -1)), [x], dynamic_axes
        ),
    )


def make_cross_entropy_case() -> Case:
    shape = sample_sizes(sample_int(2, 4), 2)
    axis, is_soft = sample_choice(-1, 1), sample_bool()
    label_shape = [1 if index == axis % len(shape) else size for index, size in enumerate(shape)]
    label = sample_floats(*shape, low=0) if is_soft else sample_integers(0, 1, *label_shape)
    ignore_index, logit_range = sample_choice(-100, 1), sample_choice(3, 60)
    return Case(
        "cross_entropy",
        lambda x, label: functional.softmax_with_cross_entropy(x, label, is_soft, ignore_index, True, True, axis),
        [sample_floats(*shape, low=-logit_range, high=logit_range), label],
    )


def make_image_rearrangement_case() -> Case:
    x, layout, dynamic_axes = sample_image(2, 8, 6, 6)
    settings = (
        sample_sizes(2, 1, 3),
        sample_sizes(2, 1, 2),
        sample_sizes(sample_choice(2, 4), 0, 2),
        sample_sizes(2, 1, 2),
    )
    ratio = sample_choice(0.125, 0.25, 0.3)
    return sample_choice(
        Case("pixel_shuffle", lambda x: functional.pixel_shuffle(x, 2, layout), [x], dynamic_axes),
        Case("pixel_unshuffle", lambda x: functional.pixel_unshuffle(x, sample_choice(2, 3), layout), [x]),
        Case(
            "channel_shuffle", lambda x: functional.channel_shuffle(x, sample_choice(2, 4), layout), [x], dynamic_axes
        ),
        Case("unfold", lambda x: functional.unfold(x, *settings), [x], sample_choice([], [0])),
        Case(
            "temporal_shift",
            lambda x: functional.temporal_shift(x, 3, ratio, data_format=layout),
            [np.concatenate([x, x + 1, x * 2])],
            dynamic_axes,
        ),
    )


def make_grid_sample_case() -> Case:
    rank = sample_choice(2, 2, 3)
    settings = sample_choice("bilinear", "nearest"), sample_choice("zeros", "border", "reflection"), sample_bool()
    inputs = [sample_floats(2, 2, *sample_sizes(rank, 2)), sample_floats(2, *sample_sizes(rank), rank)]
    if sample_choice(0, 0, 0, 1):
        return Case(
            "affine_grid",
            lambda theta: functional.affine_grid(theta, [2, 1, *sample_sizes(rank, 2)], settings[2]),
            [sample_floats(2, rank, rank + 1)],
        )
    return Case("grid_sample", lambda x, grid: functional.grid_sample(x, grid, *settings), inputs)


def make_recurrent_case() -> Case:
    layer_count, direction, is_time_major = sample_int(1, 3), sample_choice("forward", "bidirect"), sample_bool()
    kind = sample_choice(paddle.nn.LSTM, paddle.nn.GRU, paddle.nn.SimpleRNN)

    def build_graph(x: paddle.Tensor, lengths: paddle.Tensor | None = None) -> list[paddle.Tensor]:
        layer = kind(3, 4, layer_count, direction, time_major=is_time_major)
        layer.eval()
        y, states = layer(x, sequence_length=lengths)
        return [y, *(states if isinstance(states, tuple | list) else [states])]

    return Case(
        kind.__name__,
        build_graph,
        [sample_floats(4, 4, 3), sample_integers(1, 4, 4, dtype="int32")][: sample_int(1, 2)],
        sample_choice([], [0, 1]),
    )


def make_viterbi_case() -> Case:
    batch_size = sample_int(1, 4)
    step_count = sample_int(1, 6)
    tag_count = sample_int(3, 6)
    has_boundaries = sample_bool()
    inputs = [
        sample_floats(batch_size, step_count, tag_count),
        sample_floats(tag_count, tag_count),
        sample_integers(1, step_count, batch_size),
    ]
    return Case(
        "viterbi",
        lambda *tensors: paddle.text.viterbi_decode(*tensors, has_boundaries),
        inputs,
        sample_choice([], [0, 1]),
    )


def sample_boxes(*shape: int, extent: float) -> np.ndarray:
    low = sample_floats(*shape, 2, low=0, high=extent * 0.6)
    return np.concatenate([low, low + sample_floats(*shape, 2, low=extent * 0.1, high=extent * 0.6)], -1)


def make_nms_case() -> Case:
    image_count = sample_int(1, 3)
    class_count = sample_int(1, 4)
    box_count = sample_int(1, 30)
    is_normalized = sample_bool()
    extent = 1 if is_normalized else sample_choice(6, 100)
    inputs = [
        sample_boxes(image_count, box_count, extent=extent),
        sample_floats(image_count, class_count, box_count, low=0, high=1),
    ]
    threshold = sample_choice(0.05, 0.5, 0.99)
    nms_top_k = sample_choice(-1, 3, 10)
    keep_top_k = sample_choice(-1, 2, 8, 100)
    background_label = sample_choice(-1, 0, 1)
    if sample_choice(0, 0, 1):
        settings = (
            threshold,
            sample_choice(0.0, 0.3),
            nms_top_k,
            keep_top_k,
            sample_bool(),
            sample_choice(0.5, 2.0),
            background_label,
            is_normalized,
            True,
            True,
        )
        return Case("matrix_nms", lambda boxes, scores: ops.matrix_nms(boxes, scores, *settings), inputs)
    if sample_choice(0, 0, 1):
        inputs = [
            sample_boxes(box_count * image_count, class_count, extent=extent),
            sample_floats(box_count * image_count, class_count, low=0, high=1),
            np.full(image_count, box_count, "int32"),
        ]
    attributes = {
        "score_threshold": threshold,
        "nms_top_k": nms_top_k,
        "keep_top_k": keep_top_k,
        "nms_threshold": sample_choice(0.1, 0.4, 0.8),
        "normalized": is_normalized,
        "nms_eta": sample_choice(1.0, 1.0, 0.8),
        "background_label": background_label,
    }

    def build_graph(boxes: paddle.Tensor, scores: paddle.Tensor, counts: paddle.Tensor | None = None) -> Any:
        if IS_PIR:
            return paddle._C_ops.multiclass_nms3(boxes, scores, counts, *attributes.values())
        op_inputs = {"BBoxes": boxes, "Scores": scores} | ({} if counts is None else {"RoisNum": counts})
        return append_legacy_op(
            "multiclass_nms3", op_inputs, {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}, **attributes
        )

    return Case("multiclass_nms", build_graph, inputs)


def make_box_case() -> Case:
    height, width, anchor_count, class_count, flag = *sample_sizes(4, 1, 4), sample_bool()
    yolo_settings = (
        sample_sizes(2 * anchor_count, 5, 40),
        class_count,
        sample_choice(0.01, 0.5),
        sample_choice(8, 32),
        sample_bool(),
        None,
        sample_choice(1.0, 1.1),
        flag,
        0.3,
    )
    prior_settings = (
        [3.0, 5.0],
        sample_choice(None, [6.0, 8.0]),
        sample_choice([1.0], [2.0, 3.0], [1.0, 2.0, 0.5]),
        [0.1, 0.1, 0.2, 0.2],
        sample_bool(),
        sample_bool(),
        sample_choice([0.0, 0.0], [3.0, 5.0]),
        sample_choice(0.5, 0.2),
        sample_bool(),
    )
    axis, variance = sample_int(0, 1), sample_choice([0.1, 0.2, 0.3, 0.4], "tensor")
    kind, targets = sample_choice(
        ("encode_center_size", sample_boxes(3, extent=9)), ("decode_center_size", sample_floats(4, 4, 4))
    )
    roi_align_settings = sample_sizes(2, 1, 3), sample_choice(0.5, 1.0), sample_choice(-1, 1, 3), sample_bool()
    return sample_choice(
        Case(
            "yolo_box",
            lambda x, size: ops.yolo_box(x, size, *yolo_settings),
            [
                sample_floats(2, anchor_count * (class_count + 5 + flag), height, width),
                sample_integers(50, 99, 2, 2, dtype="int32"),
            ],
            sample_choice([], [0]),
        ),
        Case(
            "prior_box",
            lambda x, image: ops.prior_box(x, image, *prior_settings),
            [sample_floats(1, 2, height, width), sample_floats(1, 3, 20, 30)],
            sample_choice([], [2, 3]),
        ),
        Case(
            "box_coder",
            lambda prior, target, *tensors: ops.box_coder(
                prior, tensors[0] if tensors else variance, target, kind, flag, axis
            ),
            [
                sample_boxes(4, extent=9),
                targets,
                *([sample_floats(4, 4, low=0.1, high=0.5)] if variance == "tensor" else []),
            ],
        ),
        Case(
            "roi_align",
            lambda x, rois, counts: ops.roi_align(
                x, rois, counts, tuple(roi_align_settings[0]), *roi_align_settings[1:]
            ),
            [
                sample_floats(3, 2, 7, 9),
                sample_boxes(5, extent=sample_choice(2, 12, 20)) - 1,
                rng.permutation([2, 0, 3]).astype("int32"),
            ],
        ),
        Case("nms", lambda rois: ops.nms(rois, sample_choice(0.1, 0.4)), [sample_boxes(12, extent=10)]),
    )


def make_proposal_case() -> Case:
    image_count, anchor_count, height, width = sample_sizes(4, 1, 3)
    settings = (
        sample_choice(5, 20, 1000),
        sample_choice(2, 6, 100),
        sample_choice(0.2, 0.7),
        sample_choice(0.1, 9.0, 100.0),
        sample_choice(1.0, 0.8),
        sample_bool(),
        True,
    )
    inputs = [
        sample_floats(image_count, anchor_count, height, width, low=0),
        sample_floats(image_count, 4 * anchor_count, height, width),
        sample_floats(image_count, 2, low=30, high=50),
        sample_boxes(height, width, anchor_count, extent=40),
        sample_floats(height, width, anchor_count, 4, low=0.1, high=0.5),
    ]
    if sample_choice(0, 0, 0, 1):

        def distribute_proposals(rois: paddle.Tensor, counts: paddle.Tensor) -> list[paddle.Tensor]:
            levels, order, level_counts = ops.distribute_fpn_proposals(rois, 2, 5, 4, 224, settings[5], counts)
            return [*levels, order, *level_counts]

        return Case("distribute", distribute_proposals, [sample_boxes(9, extent=900), np.array([4, 5], "int32")])
    return Case("proposals", lambda *tensors: ops.generate_proposals(*tensors, *settings), inputs)


def make_quantization_case() -> Case | None:
    """Returns None on Paddle 3.3, which dequantizes incorrectly, so only 2.6 is the reference."""
    x, axis = sample_floats(3, 4, 2), sample_choice(-1, 0, 1)
    settings = {"bit_length": sample_choice(4, 8), "round_type": sample_int(0, 1)}
    op = sample_choice(
        "quantize_linear",
        "dequantize_linear",
        "fake_quantize_abs_max",
        "fake_quantize_dequantize_abs_max",
        "fake_channel_wise_quantize_dequantize_abs_max",
        "fake_quantize_dequantize_moving_average_abs_max",
    )

    def build_graph(x: paddle.Tensor, scale: paddle.Tensor | None = None) -> list[paddle.Tensor]:
        if op.endswith("linear"):
            return append_legacy_op(
                op, {"X": x, "Scale": scale, "ZeroPoint": scale * 0}, {"Y": "float32"}, quant_axis=axis, **settings
            )
        op_inputs = {"X": x} | ({} if scale is None else {"InScale": scale})
        return append_legacy_op(
            op, op_inputs, {"Out": "float32", "OutScale": "float32"}, quant_axis=max(axis, 0), is_test=True, **settings
        )[:1]

    count = x.shape[axis] if axis >= 0 and op.endswith("linear") else 1
    return (
        None
        if IS_PIR
        else Case(
            op, build_graph, [x, sample_floats(count, low=0.5)][: 2 if op.endswith("linear") or "moving" in op else 1]
        )
    )


# Maps a family's name to its factory and case count. The name determines each case's directory name and seed.
FAMILIES = {
    "convolution": (make_conv_case, 80),
    "deformable": (make_deform_conv_case, 8),
    "pooling": (make_pool_case, 120),
    "adaptive_pooling": (make_adaptive_pool_case, 40),
    "interpolation": (make_interpolation_case, 140),
    "old_interpolation": (make_legacy_interpolation_case, 25),
    "padding": (make_pad_case, 20),
    "normalisation": (make_normalization_case, 45),
    "cross_entropy": (make_cross_entropy_case, 12),
    "rearranged_image": (make_image_rearrangement_case, 30),
    "sampling": (make_grid_sample_case, 30),
    "recurrent": (make_recurrent_case, 20),
    "viterbi": (make_viterbi_case, 15),
    "suppression": (make_nms_case, 90),
    "boxes": (make_box_case, 70),
    "proposals": (make_proposal_case, 40),
    "quantisation": (make_quantization_case, 30),
}
