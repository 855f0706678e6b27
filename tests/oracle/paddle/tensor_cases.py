"""Random cases for arithmetic, indexing and data movement."""

import numpy as np
import paddle
from paddle.nn import functional

from tests.oracle.paddle.case import (
    IS_PIR,
    Case,
    append_legacy_op,
    rng,
    sample_axes,
    sample_axis,
    sample_bool,
    sample_choice,
    sample_distinct,
    sample_floats,
    sample_int,
    sample_integers,
    sample_sizes,
    sample_values,
)

NUMERIC_DTYPES = ("float32", "float32", "float64", "int32", "int64")


def sample_dynamic_axes(x: np.ndarray) -> list[int]:
    return list(range(x.ndim)) if sample_bool() else []


def make_unary_case() -> Case:
    name = sample_choice(
        *[
            "abs",
            "acos",
            "acosh",
            "asin",
            "asinh",
            "atan",
            "atanh",
            "ceil",
            "cos",
            "cosh",
            "erf",
            "exp",
            "expm1",
            "floor",
            "isfinite",
            "isinf",
            "isnan",
            "log",
            "log10",
            "log1p",
            "log2",
            "reciprocal",
            "round",
            "rsqrt",
            "sign",
            "sin",
            "sinh",
            "sqrt",
            "square",
            "tan",
            "tanh",
            "trunc",
            "logit",
        ]
    )
    x = sample_floats(*sample_sizes(sample_int(0, 4)), dtype=sample_choice("float32", "float64"))
    x = np.asarray(np.round(x * 2) / 2 if name == "round" else x)
    return Case(name, getattr(paddle, name), [x])


def make_activation_case() -> Case:
    low, high = sample_choice(0.3, 0.9), sample_choice(1.2, 2.5)
    settings = {
        "celu": [high],
        "elu": [low],
        "gelu": [sample_bool()],
        "hardshrink": [low],
        "hardsigmoid": [low, 0.4],
        "hardswish": [],
        "hardtanh": [-low, high],
        "leaky_relu": [low],
        "log_sigmoid": [],
        "mish": [],
        "relu": [],
        "relu6": [],
        "selu": [high, low],
        "silu": [],
        "softplus": [high, sample_choice(1, 20)],
        "softshrink": [low],
        "softsign": [],
        "swish": [],
        "tanhshrink": [],
        "thresholded_relu": [low],
        "softmax": [-1],
        "log_softmax": [0],
    }
    name = sample_choice(*settings)
    return Case(
        name,
        lambda x: getattr(functional, name)(x, *settings[name]),
        [sample_floats(*sample_sizes(sample_int(0, 4)), low=-8, high=8)],
    )


def make_binary_case() -> Case:
    name = sample_choice(
        *[
            "add",
            "subtract",
            "multiply",
            "divide",
            "maximum",
            "minimum",
            "remainder",
            "floor_divide",
            "fmax",
            "fmin",
            "equal",
            "not_equal",
            "less_than",
            "less_equal",
            "greater_than",
            "greater_equal",
            "logical_and",
            "logical_xor",
            "atan2",
            "pow",
        ]
    )
    shape, dtype = sample_sizes(sample_int(0, 4)), sample_choice(*NUMERIC_DTYPES)
    x, y = (
        sample_values(dtype, *[sample_choice(1, size, size) for size in shape[sample_int(0, len(shape)) :]])
        for _ in "xy"
    )
    if name == "atan2":
        x, y = (np.asarray(np.round(sample_floats(*shape))) for _ in "xy")
    elif name in ("divide", "remainder", "floor_divide"):
        y = np.where(y == 0, 3, y).astype(dtype)
    elif name == "pow":
        y = np.asarray(np.abs(y) % 4).astype(dtype)
    return Case(name, getattr(paddle, name), [x, y])


def make_axis_broadcast_case() -> Case | None:
    shape = sample_sizes(sample_int(2, 5), 2)
    first_axis = sample_int(0, len(shape) - 1)
    operands = [sample_floats(*shape), sample_floats(*shape[first_axis : sample_int(first_axis + 1, len(shape))])][
        :: sample_choice(1, -1)
    ]
    op = "elementwise_" + sample_choice("add", "sub", "mul", "div", "max")
    return (
        None
        if IS_PIR
        else Case(
            op, lambda x, y: append_legacy_op(op, {"X": x, "Y": y}, {"Out": "float32"}, axis=first_axis), operands
        )
    )


def make_scale_case() -> Case:
    settings = sample_choice(2.0, -1.5, 0.4), sample_choice(0.0, 1.7, -3.0), sample_bool()
    return Case(
        "scale",
        lambda x: paddle.scale(x, *settings),
        [sample_values(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(0, 3)))],
    )


def make_clip_case() -> Case:
    bounds = sample_choice((None, 1), (-1, None), (-1, 3))
    return Case(
        "clip",
        lambda x: paddle.clip(x, *bounds),
        [sample_values(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(0, 3)))],
    )


def make_reduction_case() -> Case:
    name = sample_choice("sum", "sum", "mean", "max", "min", "prod", "all", "any", "logsumexp", "amax")
    dtype = {"all": "bool", "any": "bool", "mean": "float32", "logsumexp": "float32"}.get(
        name, sample_choice(*NUMERIC_DTYPES)
    )
    x = sample_values("bool" if name == "sum" and sample_bool() else dtype, *sample_sizes(sample_int(0, 4), 1, 3))
    x = np.asarray(np.sign(x)) if name == "prod" and dtype.startswith("int") else x
    axes, keepdim = sample_axes(x.ndim) if x.ndim and sample_choice(0, 1, 1) else None, sample_bool()
    return Case(name, lambda x: getattr(paddle, name)(x, axis=axes, keepdim=keepdim), [x], sample_dynamic_axes(x))


def make_norm_case() -> Case:
    x = sample_floats(*sample_sizes(sample_int(1, 4)))
    order = sample_choice(0, 1, 2, 3, 0.5, -1, np.inf, -np.inf)
    axis = sample_choice(None, sample_axis(x.ndim))
    keepdim = sample_bool()
    if sample_bool():
        return Case("dist", lambda x, y: paddle.dist(x, y, float(order)), [x, sample_floats(x.shape[-1])])
    return Case("norm", lambda x: paddle.linalg.norm(x, order, axis, keepdim), [x], sample_dynamic_axes(x))


def make_cumsum_case() -> Case:
    x = sample_values(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(0, 4)))
    axis = sample_choice(None, sample_axis(x.ndim))
    return Case("cumsum", lambda x: paddle.cumsum(x, axis), [x], sample_dynamic_axes(x))


def make_search_case() -> Case:
    x = sample_distinct(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(0, 4)))
    axis, flag, dtype = sample_axis(x.ndim), sample_bool(), sample_choice("int32", "int64")
    count, optional_axis = sample_int(1, x.shape[axis]) if x.ndim else 1, sample_choice(None, axis)
    builders = {
        "argmax": lambda x: paddle.argmax(x, optional_axis, flag, dtype),
        "argmin": lambda x: paddle.argmin(x, optional_axis, flag, dtype),
        "argsort": lambda x: (paddle.argsort(x, axis, flag), paddle.sort(x, axis, flag)),
        "topk": lambda x: paddle.topk(x, count, axis, flag),
        "kthvalue": lambda x: paddle.kthvalue(x, count, axis, flag),
        "nonzero": lambda x: paddle.nonzero(x > 0),
    }
    name = sample_choice(*builders)
    return Case(name, builders[name], [x], sample_dynamic_axes(x))


def make_unique_case() -> Case:
    x = sample_integers(0, 2, *sample_sizes(sample_int(1, 3), 1, 4), dtype=sample_choice(*NUMERIC_DTYPES))
    settings = (
        sample_bool(),
        sample_bool(),
        sample_bool(),
        sample_choice(None, sample_int(0, x.ndim - 1)),
        sample_choice("int32", "int64"),
    )
    return Case("unique", lambda x: paddle.unique(x, *settings), [x], sample_dynamic_axes(x))


def make_reshape_case() -> Case:
    x = sample_values(sample_choice("bool", *NUMERIC_DTYPES), *sample_sizes(sample_int(1, 4), 1, 3))
    axes, axis, permutation = sample_axes(x.ndim), sample_axis(x.ndim), rng.permutation(x.ndim).tolist()
    first_axis = sample_int(0, x.ndim - 1)
    repeats = sample_sizes(sample_int(1, 5), 1, 2)
    shifts = sample_sizes(len(axes), -7, 7)
    last_axis = sample_int(first_axis, x.ndim - 1)
    new_axes = [sample_int(-x.ndim - 1, x.ndim) for _ in range(sample_int(1, 2))]
    expanded_shape = sample_sizes(sample_int(0, 1)) + [sample_choice(-1, 3 if size == 1 else size) for size in x.shape]
    builders = {
        "squeeze": lambda x: paddle.squeeze(x, sample_choice(None, axes)),
        "unsqueeze": lambda x: paddle.unsqueeze(x, new_axes),
        "flatten": lambda x: paddle.flatten(x, first_axis, last_axis),
        "reshape": lambda x: paddle.reshape(x, [0] * first_axis + [-1, 1]),
        "transpose": lambda x: paddle.transpose(x, permutation),
        "tile": lambda x: paddle.tile(x, repeats),
        "expand": lambda x: paddle.expand(x, expanded_shape),
        "flip": lambda x: paddle.flip(x, axes),
        "roll": lambda x: (paddle.roll(x, shifts, axes), paddle.roll(x, shifts[0])),
        "stack": lambda x: paddle.stack([x, x], new_axes[0]),
        "concat": lambda x: paddle.concat([x, x], axis),
        "unbind": lambda x: paddle.unbind(x, axis) + paddle.unstack(x, axis),
        "repeat_interleave": lambda x: paddle.repeat_interleave(x, 2, sample_choice(None, axis)),
        "tril": lambda x: (paddle.tril(x, shifts[0] // 3), paddle.triu(x, shifts[0] // 3)),
        "diagonal": lambda x: paddle.diagonal(x, shifts[0] // 7, permutation[0], permutation[-1]),
    }
    name = sample_choice(*builders)
    return Case(name, builders[name], [x], [] if name in ("squeeze", "unbind") else sample_dynamic_axes(x))


def make_split_case() -> Case:
    shape = sample_sizes(sample_int(1, 4))
    axis, sections = sample_axis(len(shape)), sample_choice(1, 2, 3, [1, -1, 2], [4, 2], [-1, 5])
    shape[axis] = 6
    x = sample_floats(*shape)
    if sample_bool():
        # Paddle returns incorrect outputs if the axis tensor is negative.
        return Case(
            "split_at_tensor",
            lambda x, axis_tensor: paddle.split(x, sections, axis_tensor),
            [x, np.array([axis % x.ndim], "int32")],
        )
    return Case("split", lambda x: paddle.split(x, sections, axis), [x], sample_dynamic_axes(x))


def make_repeat_interleave_case() -> Case:
    x = sample_floats(*sample_sizes(sample_int(1, 3)))
    axis = sample_axis(x.ndim)
    counts = sample_integers(0, 3, x.shape[axis], dtype=sample_choice("int32", "int64"))
    counts[-1] += 1
    return Case("repeat_by_tensor", lambda x, counts: paddle.repeat_interleave(x, counts, axis), [x, counts])


def sample_subscript(shape: tuple[int, ...]) -> tuple[int | slice | None, ...]:
    subscript: list[int | slice | None] = []
    for size in shape[: sample_int(1, len(shape))]:
        if sample_choice(0, 0, 0, 1):
            subscript.append(None)
        start, end = (sample_choice(None, sample_int(-size - 1, size + 1)) for _ in "se")
        axis_slice = slice(start, end, sample_choice(1, 1, 2, -1, -2))
        subscript.append(
            sample_choice(sample_int(-size, size - 1), axis_slice if len(range(size)[axis_slice]) else slice(None))
        )
    return tuple(subscript)


def make_get_item_case() -> Case:
    x = sample_floats(*sample_sizes(sample_int(1, 4), 2))
    subscript = sample_subscript(x.shape)
    if sample_bool():
        return Case(
            "get_at_tensor", lambda x, index: x[..., index], [x, sample_integers(-2, 1)], sample_dynamic_axes(x)
        )
    return Case("get_item", lambda x: x[subscript], [x], sample_dynamic_axes(x))


def make_set_item_case() -> Case:
    x = sample_values(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(1, 4), 2))
    subscript = sample_subscript(x.shape)
    shape = x[subscript].shape
    value = sample_values(str(x.dtype), *[sample_choice(1, size, size) for size in shape[sample_int(0, len(shape)) :]])
    if sample_bool():
        constant = sample_choice(3, value)
        return Case(
            "set_constant", lambda x: paddle.static.setitem(x * 1, subscript, constant), [x], sample_dynamic_axes(x)
        )
    return Case(
        "set_tensor",
        lambda x, value: paddle.static.setitem(x * 1, subscript, value),
        [x, value],
        sample_dynamic_axes(x),
    )


def make_gather_case() -> Case:
    x = sample_values(sample_choice(*NUMERIC_DTYPES), *sample_sizes(sample_int(1, 4), 2))
    axis, count, dtype = sample_int(0, x.ndim - 1), sample_int(1, 5), sample_choice("int32", "int64")
    name = sample_choice(
        "gather",
        "index_select",
        "gather_nd",
        "take_along_axis",
        "masked_select",
        "index_sample",
        "one_hot",
        "embedding",
    )
    if name == "gather_nd":
        return Case(
            name,
            paddle.gather_nd,
            [x, sample_integers(sample_choice(0, -2), 1, *sample_sizes(sample_int(0, 2)), axis + 1, dtype=dtype)],
            sample_dynamic_axes(x),
        )
    if name == "masked_select":
        return Case(
            name,
            paddle.masked_select,
            [x, sample_values("bool", *x.shape[sample_int(0, x.ndim - 1) :])],
            sample_dynamic_axes(x),
        )
    if name == "index_sample":
        return Case(name, paddle.index_sample, [sample_floats(3, 4), sample_integers(0, 3, 3, count, dtype=dtype)])
    if name == "one_hot":
        return Case(
            name,
            lambda ids: functional.one_hot(ids, 4),
            [sample_integers(0, 3, *sample_sizes(sample_int(0, 3)), dtype=dtype)],
        )
    if name == "embedding":
        padding = sample_choice(None, 0, 2, -1)
        return Case(
            name,
            lambda ids, table: functional.embedding(ids, table, padding_idx=padding),
            [sample_integers(0, 3, *x.shape, dtype=dtype), sample_floats(4, count)],
        )
    indices_shape = [count if index == axis else sample_choice(1, size, size) for index, size in enumerate(x.shape)]
    shape = {
        "gather": sample_choice([], [count], [count, 1]),
        "index_select": [count],
        "take_along_axis": indices_shape,
    }[name]
    return Case(
        name, lambda x, index: getattr(paddle, name)(x, index, axis), [x, sample_integers(0, 1, *shape, dtype=dtype)]
    )


def make_scatter_case() -> Case:
    dtype, count, flag = sample_choice(*NUMERIC_DTYPES), sample_int(1, 4), sample_bool()
    x = sample_values(dtype, *sample_sizes(sample_int(1, 3), 2, 4))
    axis = sample_int(0, x.ndim - 1)
    name = sample_choice("scatter", "scatter_nd_add", "put_along_axis", "put_along_axis", "index_put", "index_add")
    if name == "scatter":
        indices_shape = sample_choice([], [count], [count, 1])
        inputs = [x, sample_integers(0, 1, *indices_shape), sample_values(dtype, *indices_shape[:1], *x.shape[1:])]
        return Case(name, lambda *tensors: paddle.scatter(*tensors, overwrite=flag), inputs, sample_dynamic_axes(x))
    if name == "scatter_nd_add":
        return Case(
            name,
            paddle.scatter_nd_add,
            [x, sample_integers(0, 1, count, 2, axis + 1), sample_values(dtype, count, 2, *x.shape[axis + 1 :])],
        )
    if name == "index_put":
        index = sample_choice(sample_integers(-2, 1, count if flag else 1), sample_values("bool", *x.shape[: axis + 1]))
        return Case(
            name,
            lambda x, index, value: paddle.index_put(x, (index,), value, flag),
            [x, index, sample_values(dtype, 1)],
        )
    shape = [count if index == axis else size for index, size in enumerate(x.shape)]
    if name == "index_add":
        return Case(
            name,
            lambda x, index, value: paddle.index_add(x, index, axis, value),
            [x, sample_integers(0, 1, count), sample_values(dtype, *shape)],
        )
    reduce = sample_choice("assign", "add", "mul", "amax", "amin", "mean")
    inputs = [x, sample_integers(0, 1, *shape), sample_values(dtype, *shape)]
    return Case(f"put_{reduce}", lambda *tensors: paddle.put_along_axis(*tensors, axis, reduce, flag), inputs)


def make_matmul_case() -> Case:
    m, k, n, transposes = *sample_sizes(3), (sample_bool(), sample_bool())
    x_shape = sample_choice([k], sample_sizes(sample_int(0, 2), 1, 1) + [m, k][:: -1 if transposes[0] else 1])
    y_shape = sample_choice([k], sample_sizes(sample_int(0, 2)) + [k, n][:: -1 if transposes[1] else 1])
    equation, *shapes = sample_choice(
        ("ij,jk", [2, 3], [3, 4]),
        ("bii->b", [2, 3, 3]),
        ("...j,j->...", [2, 1, 3], [3]),
        ("i,j->ji", [2], [3]),
        ("bij,bij->b", [2, 1, 3], [2, 4, 3]),
    )
    return sample_choice(
        Case(
            "matmul", lambda x, y: paddle.matmul(x, y, *transposes), [sample_floats(*x_shape), sample_floats(*y_shape)]
        ),
        Case("einsum", lambda *tensors: paddle.einsum(equation, *tensors), [sample_floats(*shape) for shape in shapes]),
        Case(
            "addmm",
            lambda *tensors: paddle.addmm(*tensors, 0.5, 2.0),
            [sample_floats(1, n), sample_floats(m, k), sample_floats(k, n)],
        ),
    )


def make_creation_case() -> Case:
    dtype = sample_choice(*NUMERIC_DTYPES)
    start = sample_int(-3, 3)
    end = sample_int(4, 9)
    step = sample_choice(1, 2, 3)
    count = sample_int(1, 7)
    return sample_choice(
        Case("arange", lambda x: paddle.arange(x, start, -step, dtype), [np.array([end], dtype)]),
        Case("linspace", lambda x: paddle.linspace(start, end, x, dtype), [np.array([count], "int32")]),
        Case("eye", lambda x: paddle.eye(count, end, dtype) + x, [sample_values(dtype, 1)]),
        Case(
            "full",
            lambda x: paddle.full([x, 2], sample_choice(2**40 + 1, -3) if dtype == "int64" else 2.5, dtype),
            [np.array([count], "int32")],
        ),
        Case("meshgrid", paddle.meshgrid, [sample_values(dtype, size) for size in sample_sizes(sample_int(2, 3))]),
    )


def make_fft_case() -> Case:
    x = sample_floats(*sample_sizes(sample_int(1, 3), 2, 7))
    axes, scaling = sample_axes(x.ndim), sample_choice("backward", "ortho", "forward")
    transform = sample_choice(paddle.fft.rfftn, paddle.fft.fftn, paddle.fft.ihfftn, paddle.fft.ifftn)
    to_real = sample_choice(paddle.as_real, paddle.abs, paddle.imag)
    return Case(transform.__name__, lambda x: to_real(transform(x, axes=axes, norm=scaling)), [x])


def make_control_flow_case() -> Case:
    def append_rows(x: paddle.Tensor, count: paddle.Tensor) -> paddle.Tensor:
        def run_iteration(index: paddle.Tensor, rows: paddle.Tensor) -> list[paddle.Tensor]:
            new_row = paddle.static.nn.cond(rows.sum() > 0, lambda: rows[-1:] - 1, lambda: paddle.sin(rows[:1]))
            return [index + 1, paddle.concat([rows, new_row])]

        return paddle.static.nn.while_loop(
            lambda index, _: index < count, run_iteration, [paddle.zeros([], "int64"), x * 1]
        )

    def overwrite_array_element(x: paddle.Tensor, index: paddle.Tensor) -> list[paddle.Tensor]:
        array = paddle.tensor.create_array("float32")
        for position in range(4):
            paddle.tensor.array_write(x * position, paddle.full([1], position, "int64"), array)
        paddle.tensor.array_write(x - 9, index.reshape([1]), array)
        return paddle.tensor.manipulation.tensor_array_to_tensor(array, axis=1, use_stack=sample_bool())

    name, build_graph = sample_choice(("grow", append_rows), ("rewrite", overwrite_array_element))
    return Case(name, build_graph, [sample_floats(2, 3), sample_integers(0, 4)], [0])


# Maps a family's name to its factory and case count. The name determines each case's directory name and seed.
FAMILIES = {
    "unary": (make_unary_case, 60),
    "activation": (make_activation_case, 40),
    "binary": (make_binary_case, 80),
    "aligned_by_axis": (make_axis_broadcast_case, 15),
    "scale": (make_scale_case, 15),
    "clip": (make_clip_case, 10),
    "reduction": (make_reduction_case, 50),
    "norm": (make_norm_case, 25),
    "cumsum": (make_cumsum_case, 12),
    "search": (make_search_case, 50),
    "unique": (make_unique_case, 20),
    "reshaping": (make_reshape_case, 100),
    "split": (make_split_case, 15),
    "repeat_by_tensor": (make_repeat_interleave_case, 8),
    "get_item": (make_get_item_case, 60),
    "set_item": (make_set_item_case, 60),
    "gathering": (make_gather_case, 60),
    "scattering": (make_scatter_case, 70),
    "product": (make_matmul_case, 40),
    "creation": (make_creation_case, 30),
    "fourier": (make_fft_case, 20),
    "control": (make_control_flow_case, 12),
}
