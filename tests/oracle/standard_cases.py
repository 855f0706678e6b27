"""Cases for standard operators, with attributes and older opsets that ONNX's node tests do not cover."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from tests.oracle.case import Case, make_f32, make_i32, make_i64, make_node_case, rng, sample_floats, sample_integers


def generate_resampling_cases() -> Iterator[Case]:
    image = sample_floats(2, 3, 5, 8)
    transforms = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
    for transform, sizes in product(transforms, [make_i64(2, 3, 10, 3), make_i64(2, 3, 7, 20)]):
        common_attributes = {"coordinate_transformation_mode": transform}
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
            yield make_node_case("Resize", [image, None, None, sizes], nearest_mode=rounding, **common_attributes)
        for mode, exclude_outside in [("linear", 0), ("cubic", 0), ("cubic", 1)]:
            yield make_node_case(
                "Resize", [image, None, None, sizes], mode=mode, exclude_outside=exclude_outside, **common_attributes
            )
    for mode, scales in product(
        ["nearest", "linear"], [make_f32(1, 1, 2, 3), make_f32(1, 1, 1.4, 2.5), make_f32(1, 1, 0.6, 0.5)]
    ):
        yield make_node_case("Resize", [image, scales], opset=10, mode=mode)
        yield make_node_case("Resize", [image, make_f32(), scales], opset=11, mode=mode)
    yield make_node_case("Upsample", [image], opset=7, mode="linear", scales=[1.0, 1.0, 2.0, 1.5])
    yield make_node_case("Resize", [sample_floats(1, 2, 3, 4, 5), None, make_f32(1, 1, 2, 2, 2)], mode="linear")

    for mode, padding_mode, align_corners in product(
        ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]
    ):
        options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
        yield make_node_case("GridSample", [image, sample_floats(2, 4, 6, 2) * 1.7], **options)
        if mode != "cubic":
            yield make_node_case(
                "GridSample", [sample_floats(1, 2, 3, 4, 5), sample_floats(1, 2, 3, 4, 3) * 1.7], **options
            )
    origins = sample_floats(6, 2, low=-2, high=9)
    rois = np.concatenate([origins, origins + sample_floats(6, 2, low=0.2, high=9)], 1)
    for mode, sampling_ratio, opset in product(["avg", "max"], [0, 2], [10, 16]):
        options = {
            "mode": mode,
            "sampling_ratio": sampling_ratio,
            "output_height": 2,
            "output_width": 3,
            "spatial_scale": 0.6,
        }
        yield make_node_case("RoiAlign", [image, rois, sample_integers(np.int64, 0, 2, 6)], opset=opset, **options)
    indexed_rois = np.concatenate([sample_integers(np.float32, 0, 2, 6, 1), rois], 1)
    yield make_node_case("MaxRoiPool", [image, indexed_rois], pooled_shape=[2, 2], spatial_scale=0.6)
    scores = sample_floats(1, 3, 6, low=0)
    yield make_node_case("NonMaxSuppression", [rois[None], scores, make_i64(3), make_f32(0.1), make_f32(0.2)])
    yield make_node_case(
        "NonMaxSuppression", [np.abs(rois[None]), scores, make_i64(9), make_f32(0.3)], center_point_box=1
    )


def generate_conv_and_pool_cases() -> Iterator[Case]:
    for _ in range(40):
        rank, group_count = int(rng.integers(1, 4)), int(rng.integers(1, 4))
        kernel, strides, dilations = (rng.integers(1, limit, rank).tolist() for limit in (5, 4, 3))
        channels_per_group = int(rng.integers(1, 3))
        inputs = [
            sample_floats(2, group_count * channels_per_group, *[4] * rank),
            sample_floats(group_count * channels_per_group, channels_per_group, *kernel),
        ]
        options = {"strides": strides, "dilations": dilations, "group": group_count}
        output_padding = [int(rng.integers(0, stride)) for stride in strides]
        pads = rng.integers(0, 2, 2 * rank).tolist()
        yield make_node_case(
            "ConvTranspose",
            [*inputs, sample_floats(group_count * channels_per_group)],
            pads=pads,
            output_padding=output_padding,
            **options,
        )
    inputs = [sample_floats(1, 2, 4, 5), sample_floats(2, 3, 3, 4)]
    for padding in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield make_node_case("ConvTranspose", inputs, strides=[2, 3], auto_pad=padding)
        for op in ("MaxPool", "AveragePool", "LpPool"):
            yield make_node_case(op, [sample_floats(1, 2, 7, 8)], kernel_shape=[2, 3], strides=[2, 2], auto_pad=padding)
    yield make_node_case("ConvTranspose", inputs, strides=[2, 3], output_shape=[8, 13])
    for storage_order in (0, 1):
        yield make_node_case(
            "MaxPool", [sample_floats(2, 3, 5, 6)], 2, kernel_shape=[2, 3], pads=[1] * 4, storage_order=storage_order
        )
    yield make_node_case("GlobalLpPool", [sample_floats(2, 3, 4, 5)], p=3)
    yield make_node_case("LRN", [sample_floats(2, 7, 3, 3) * 30], size=5)
    inputs = [
        sample_floats(2, 4, 6, 6),
        sample_floats(6, 2, 2, 3),
        sample_floats(2, 24, 3, 4) * 2,
        sample_floats(6),
        sample_floats(2, 12, 3, 4),
    ]
    yield make_node_case(
        "DeformConv", inputs, group=2, offset_group=2, strides=[2, 1], dilations=[1, 2], pads=[0, 1, 0, 1]
    )
    yield make_node_case(
        "Col2Im", [sample_floats(2, 12, 9), make_i64(5, 6), make_i64(2, 3)], strides=[2, 2], pads=[1, 0, 0, 1]
    )
    quantized = [sample_integers(np.uint8, 0, 256, 2, 4, 5, 5), sample_integers(np.uint8, 0, 256, 4, 1, 3, 3)]
    yield make_node_case("ConvInteger", [*quantized, np.uint8(7), np.uint8(130)], group=4, pads=[1] * 4)


def generate_recurrent_cases() -> Iterator[Case]:
    for (op, gate_count), direction in product(
        {"RNN": 1, "GRU": 3, "LSTM": 4}.items(), ["forward", "reverse", "bidirectional"]
    ):
        direction_count = 2 if direction == "bidirectional" else 1
        weights = [
            sample_floats(direction_count, gate_count * 6, 4),
            sample_floats(direction_count, gate_count * 6, 6),
            sample_floats(direction_count, gate_count * 12),
        ]
        inputs = [sample_floats(5, 3, 4), *weights, make_i32(5, 2, 3), sample_floats(direction_count, 3, 6)]
        common_attributes = {"hidden_size": 6, "direction": direction}
        if op == "LSTM":
            inputs += [sample_floats(direction_count, 3, 6), sample_floats(direction_count, 18)]
            yield make_node_case(op, inputs, 3, input_forget=1, **common_attributes)
            activations = {
                "activations": ["HardSigmoid", "Softsign", "LeakyRelu"] * direction_count,
                "activation_beta": [0.4] * direction_count,
            }
            yield make_node_case(
                op, inputs, 3, activation_alpha=[0.3, 0.1] * direction_count, **activations, **common_attributes
            )
        if op == "GRU":
            yield make_node_case(op, inputs, 2, linear_before_reset=1, **common_attributes)
        yield make_node_case(op, inputs, 3 if op == "LSTM" else 2, clip=0.9, **common_attributes)


def generate_miscellaneous_cases() -> Iterator[Case]:
    equations = {
        "bhid,bhjd->bhij": [(2, 3, 4, 5), (2, 3, 6, 5)],
        "...ij,jk->...ik": [(2, 3, 4), (4, 5)],
        "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
        "iij,k->jk": [(3, 3, 2), (4,)],
        "b...c,b...c->b...": [(2, 1, 3, 4), (2, 5, 3, 4)],
        "cb,ba": [(2, 3), (3, 4)],
    }
    for equation, shapes in equations.items():
        yield make_node_case("Einsum", [sample_floats(*shape) for shape in shapes], equation=equation)
    tied_values = sample_integers(np.int32, -3, 3, 3, 20, 2)
    for largest in (0, 1):
        yield make_node_case("TopK", [tied_values, make_i64(7)], 2, axis=1, largest=largest)
        yield make_node_case("Unique", [tied_values[0].astype(np.float32)], 4, axis=0, sorted=largest)
    yield make_node_case("Unique", [np.array(["b", "a", "ü", "b", ""], object)], 4)
    yield make_node_case(
        "GatherND", [sample_floats(2, 3, 4, 5), sample_integers(np.int64, -3, 3, 2, 6, 2)], batch_dims=1
    )
    yield make_node_case(
        "ScatterElements",
        [sample_floats(4, 5), sample_integers(np.int64, -4, 4, 6, 3), sample_floats(6, 3)],
        reduction="mul",
    )
    for length, onesided in product([7, 12], [0, 1]):
        yield make_node_case("DFT", [sample_floats(2, 9, 3, 1), np.int64(length), np.int64(1)], onesided=onesided)
    yield make_node_case("STFT", [sample_floats(2, 50, 1), np.int64(5), sample_floats(20)])
    yield make_node_case("Cast", [np.array(["1.5", "-INF", "nan", "+3e2"], object)], to=1)
    yield make_node_case("Cast", [make_i64(-5, 2**62 + 1)], to=8)
    yield make_node_case("MeanVarianceNormalization", [sample_floats(2, 3, 4)], axes=[1, 2])
    yield make_node_case("OneHot", [make_f32(0, -1, 7), make_f32(4), make_f32(5, 6)], axis=0)


def generate_experimental_cases() -> Iterator[Case]:
    image = sample_floats(2, 3, 6, 7) * 3
    for op in ("Affine", "ParametricSoftplus", "ScaledTanh"):
        yield make_node_case(op, [image], opset=7, alpha=0.7, beta=-1.5)
    yield make_node_case("Scale", [image], opset=7, scale=0.3)
    yield make_node_case("ThresholdedRelu", [image], opset=7, alpha=0.3)
    yield make_node_case("ImageScaler", [image], opset=9, scale=0.3, bias=[1.0, -2.0, 0.5])
    yield make_node_case("Crop", [image], opset=7, border=[1, 2, 3, 0])
    yield make_node_case("Crop", [image], opset=7, border=[1, 2, 0, 0], scale=[3, 5])
    yield make_node_case("DynamicSlice", [image, make_i64(1, -4), make_i64(100, -1), make_i64(3, 2)], opset=9)
    for across_channels, normalize_variance in product([0, 1], [0, 1]):
        options = {"across_channels": across_channels, "normalize_variance": normalize_variance}
        yield make_node_case("MeanVarianceNormalization", [image], opset=7, **options)


def generate_corrected_cases() -> Iterator[Case]:
    """Yields cases for which onnx 1.24 corrected its reference implementation to match ONNX Runtime."""
    for mode in ("linear", "cubic"):
        options = {"mode": mode, "coordinate_transformation_mode": "align_corners"}
        yield make_node_case("Resize", [sample_floats(1, 2, 7, 9), None, make_f32(1, 1, 0.6, 1.7)], **options)
    for policy in ("not_larger", "not_smaller"):
        options = {"keep_aspect_ratio_policy": policy, "axes": [2, 3], "mode": "linear"}
        yield make_node_case("Resize", [sample_floats(1, 1, 45, 90), None, None, make_i64(63, 63)], **options)
    indices = make_i64(0, 24, 3, 11).reshape(1, 1, 2, 2)
    yield make_node_case(
        "MaxUnpool", [sample_floats(1, 1, 2, 2), indices, make_i64(1, 1, 5, 5)], kernel_shape=[2, 2], strides=[2, 2]
    )
    mask = np.array([[False] * 3, [True, False, True]])
    yield make_node_case(
        "Attention", [sample_floats(1, 2, 2, 4), sample_floats(1, 2, 3, 4), sample_floats(1, 2, 3, 4), mask], opset=23
    )


def generate_cases() -> Iterator[Case]:
    for generate_family in (
        generate_resampling_cases,
        generate_conv_and_pool_cases,
        generate_recurrent_cases,
        generate_miscellaneous_cases,
        generate_experimental_cases,
        generate_corrected_cases,
    ):
        yield from generate_family()
