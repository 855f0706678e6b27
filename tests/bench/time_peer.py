"""Times a peer runtime on one model in a new process, and prints JSON with the keys of `opscope profile --json`."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
RunFunction = Callable[[], object]
ModelLoader = Callable[[Path, Arrays, str, int], RunFunction]


def make_onnxruntime_loader() -> ModelLoader:
    from tests.oracle import peer

    def load_model(path: Path, inputs: Arrays, optimization_level: str, thread_count: int) -> RunFunction:
        session = peer.create_session(path, optimization_level, thread_count)
        return lambda: session.run(None, inputs)

    return load_model


def make_openvino_loader() -> ModelLoader:
    sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # loads the CPU plugin, which counts as process startup and is not timed

    def load_model(path: Path, inputs: Arrays, shape_mode: str, thread_count: int) -> RunFunction:
        model = core.read_model(path)
        if shape_mode == "static":
            model.reshape({name: list(array.shape) for name, array in inputs.items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": thread_count,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)

    return load_model


def make_paddle_loader() -> ModelLoader:
    from paddle import inference

    def load_model(directory: Path, inputs: Arrays, backend: str, thread_count: int) -> RunFunction:
        config = inference.Config(str(directory / "model.pdmodel"), str(directory / "model.pdiparams"))
        config.disable_glog_info()
        config.set_cpu_math_library_num_threads(thread_count)
        if backend == "onednn":
            config.enable_mkldnn()
        predictor = inference.create_predictor(config)

        def run_model() -> None:
            for name, array in inputs.items():
                predictor.get_input_handle(name).copy_from_cpu(array)
            predictor.run()

        return run_model

    return load_model


LOADER_FACTORIES = {"ORT": make_onnxruntime_loader, "OpenVINO": make_openvino_loader, "Paddle": make_paddle_loader}


def main() -> None:
    runtime, setting, model_path, inputs_path, thread_count, repeat_count = sys.argv[1:]
    inputs = dict(np.load(inputs_path))
    load_model = LOADER_FACTORIES[runtime]()
    start = time.perf_counter()
    run_model = load_model(Path(model_path), inputs, setting, int(thread_count))
    load_seconds = time.perf_counter() - start

    def measure_run_ms() -> float:
        run_start = time.perf_counter()
        run_model()
        return (time.perf_counter() - run_start) * 1000

    first_run_ms = measure_run_ms()
    run_ms = statistics.median(measure_run_ms() for _ in range(int(repeat_count)))
    print(json.dumps({"load_ms": load_seconds * 1000, "first_run_ms": first_run_ms, "run_ms": run_ms}))


if __name__ == "__main__":
    main()
