"""Times real models against the fastest of ONNX Runtime, OpenVINO and, for Paddle models, Paddle Inference."""

import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from tests.oracle import peer
from tests.oracle.models import RealModel
from tests.oracle.sources import get_paddle_environment

METRICS = ("file to every output", "repeated traced run", "repeated fused run")
COLD, TRACED, FUSED = METRICS
OPSCOPE = "Opscope"
ONNX_PEERS = [("ORT", "none"), ("ORT", "all"), ("OpenVINO", "dynamic"), ("OpenVINO", "static")]
PADDLE_PEERS = [("Paddle", "default"), ("Paddle", "onednn")]
# A configuration that is slower than the fastest peer by this factor in every metric is dropped from later rounds.
PRUNING_RATIO = 1.5

Configuration = tuple[str, str]


def measure_process(
    model: RealModel, configuration: Configuration, is_fused: bool, thread_count: int, repeat_count: int
) -> dict[str, float]:
    """Returns one process's milliseconds per metric, or an empty dict if a peer cannot run `model`."""
    runtime, setting = configuration
    inputs = model.save_inputs()
    if runtime == OPSCOPE:
        mode = ["--fused"] if is_fused else []
        options = ("--inputs", inputs, "--threads", thread_count, "--repeat", repeat_count, *mode)
        times = peer.run_opscope("profile", model.get_native_path(), *options)
    else:
        python, environment = get_paddle_environment(2) if runtime == "Paddle" else (sys.executable, os.environ)
        if runtime == "Paddle":
            path = model.get_native_path()
        else:
            path = model.get_path() if is_fused else model.get_all_outputs_path()
        arguments = (runtime, setting, path, inputs, thread_count, repeat_count)
        command = (python, "-B", "-m", "tests.bench.time_peer", *arguments)
        process = subprocess.run(
            [str(argument) for argument in command], env=environment, capture_output=True, check=False
        )
        if process.returncode != 0:
            print(f"  {runtime} ({setting}) cannot run {model.name} from {path.name}", file=sys.stderr)
            return {}
        times = json.loads(process.stdout.splitlines()[-1])
    if is_fused:
        return {FUSED: times["run_ms"]}
    return {COLD: times["load_ms"] + times["first_run_ms"], TRACED: times["run_ms"]}


def measure_model(
    model: RealModel, thread_count: int, repeat_count: int, round_count: int
) -> dict[str, dict[Configuration, float]]:
    """Returns medians by metric and configuration. Configurations are interleaved, so noise affects all equally."""
    samples: dict[str, dict[Configuration, list[float]]] = {metric: defaultdict(list) for metric in METRICS}

    def is_competitive(configuration: Configuration, times: dict[str, float]) -> bool:
        def get_best_peer_ms(metric: str) -> float:
            return min(min(samples_ms) for (runtime, _), samples_ms in samples[metric].items() if runtime != OPSCOPE)

        return configuration[0] == OPSCOPE or any(
            ms < PRUNING_RATIO * get_best_peer_ms(metric) for metric, ms in times.items()
        )

    for is_fused in (False, True):
        configurations = [(OPSCOPE, ""), *ONNX_PEERS, *(PADDLE_PEERS if is_fused and model.is_paddle else [])]
        for _ in range(round_count):
            round_times = {
                configuration: measure_process(model, configuration, is_fused, thread_count, repeat_count)
                for configuration in configurations
            }
            for configuration, times in round_times.items():
                for metric, ms in times.items():
                    samples[metric][configuration].append(ms)
            configurations = [
                configuration for configuration, times in round_times.items() if is_competitive(configuration, times)
            ]
    return {
        metric: {configuration: statistics.median(ms) for configuration, ms in samples[metric].items()}
        for metric in METRICS
    }


def read_cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "unknown processor")


def report_runs(models: list[RealModel], thread_count: int, repeat_count: int, round_count: int) -> None:
    for model in models:
        model.get_all_outputs_path()
    peers = f"ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')}"
    print(f"{read_cpu_name()}, {thread_count} threads, {peers}; times in ms")
    print(f"{'':16}" + "".join(f"{metric:^34}" for metric in METRICS))
    print(f"{'model':16}" + f"{OPSCOPE:>9}{'best peer':>17}{'ratio':>8}" * len(METRICS))
    ratios = defaultdict(list)
    for model in models:
        cells = ""
        for metric, times in measure_model(model, thread_count, repeat_count, round_count).items():
            opscope_ms = times.pop((OPSCOPE, ""))
            best_peer = min(times, key=times.__getitem__)
            ratios[metric].append(times[best_peer] / opscope_ms)
            cells += f"{opscope_ms:9.1f}{best_peer[0]:>10}{times[best_peer]:7.1f}{ratios[metric][-1]:7.2f}x"
        print(f"{model.name:16}{cells}", flush=True)
    for title, summarize in (("geometric mean", statistics.geometric_mean), ("worst", min)):
        print(f"{title:16}" + "".join(f"{summarize(ratios[metric]):33.2f}x" for metric in METRICS))
