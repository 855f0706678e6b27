"""Builds small Paddle programs with seeded inputs, and saves them with Paddle's outputs as the reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import paddle

IS_PIR = paddle.__version__.startswith("3")
rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[..., Any]
    inputs: Sequence[np.ndarray]
    # The axes of the first input that the model declares as dynamic.
    dynamic_axes: Sequence[int] = ()
    tolerances: dict[str, float] = field(default_factory=lambda: {"rtol": 1e-4, "atol": 2e-5})


def set_seed(seed: int) -> None:
    rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def sample_choice(*choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def sample_bool() -> bool:
    return sample_choice(False, True)


def sample_int(low: int, high: int) -> int:
    """Returns a random integer from `low` to `high`, inclusive."""
    return int(rng.integers(low, high + 1))


def sample_sizes(count: int, low: int = 1, high: int = 5) -> list[int]:
    return [sample_int(low, high) for _ in range(count)]


def sample_axis(rank: int) -> int:
    return sample_int(-max(rank, 1), max(rank, 1) - 1)


def sample_axes(rank: int) -> list[int]:
    return [int(axis) - rank * sample_bool() for axis in rng.permutation(rank)[: sample_int(1, rank)]]


def sample_floats(*shape: int, low: float = -2, high: float = 2, dtype: str = "float32") -> np.ndarray:
    return np.asarray(rng.uniform(low, high, shape)).astype(dtype)


def sample_integers(low: int, high: int, *shape: int, dtype: str = "int64") -> np.ndarray:
    return np.asarray(rng.integers(low, high + 1, shape)).astype(dtype)


def sample_values(dtype: str, *shape: int) -> np.ndarray:
    if dtype == "bool":
        return sample_integers(0, 1, *shape, dtype=dtype)
    return (
        sample_floats(*shape, dtype=dtype) if dtype.startswith("float") else sample_integers(-9, 9, *shape, dtype=dtype)
    )


def sample_distinct(dtype: str, *shape: int) -> np.ndarray:
    """Returns distinct values, because Paddle does not specify the order of ties."""
    count = int(np.prod(shape, dtype=int))
    return np.asarray(rng.permutation(count) - count // 2).reshape(shape).astype(dtype)


def append_legacy_op(op: str, inputs: dict[str, Any], outputs: dict[str, str], **attributes: Any) -> list[Any]:
    """Appends a legacy operator that no longer has a Python API. `outputs` maps each output slot to its dtype."""
    helper = paddle.base.layer_helper.LayerHelper(op)
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in outputs.items()}
    helper.append_op(type=op, inputs=inputs, outputs=results, attrs=attributes)
    return list(results.values())


def run_saved_model(prefix: Path, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, names, outputs = paddle.static.load_inference_model(str(prefix), executor)
    return [
        np.array(value)
        for value in executor.run(program, dict(zip(names, inputs, strict=True)), outputs, return_numpy=False)
    ]


def save_data(directory: Path, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
    np.savez(directory / "input.npz", *inputs)
    np.savez(directory / "output.npz", *outputs)


def save_case(case: Case, directory: Path) -> None:
    paddle.enable_static()
    main_program, startup_program = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main_program, startup_program), paddle.utils.unique_name.guard():
        feeds = []
        for index, value in enumerate(case.inputs):
            shape = [-1 if index == 0 and axis in case.dynamic_axes else size for axis, size in enumerate(value.shape)]
            feeds.append(paddle.static.data(f"x{index}", shape, str(value.dtype)))
        result = case.build(*feeds)
        outputs = [item for item in (result if isinstance(result, list | tuple) else [result]) if item is not None]
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup_program)
        paddle.static.save_inference_model(str(directory / "model"), feeds, outputs, executor, program=main_program)
    save_data(directory, case.inputs, run_saved_model(directory / "model", case.inputs))
