"""Runs the fuzzers, one per core: run.py BUILD_DIRECTORY [SECONDS [TARGET...]]. Start it with `./dev fuzz`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case import node

TARGETS = ["onnx", "paddle", "files", "texts"]
MAX_INPUT_BYTES = 16384
SCRIPT_DIRECTORY = Path(__file__).parent


def add_conformance_cases(corpus: Path) -> None:
    """Adds ONNX's node cases to `corpus`. Small inputs become initializers, so axes, sizes and indices are mutated."""
    for case in node.collect_testcases(None):
        model, (inputs, _) = case.model, case.data_sets[0]
        if "expanded" in case.name:
            continue
        for index, graph_input in reversed(list(enumerate(model.graph.input))):
            if not graph_input.type.HasField("tensor_type") or isinstance(inputs[index], onnx.TensorProto):
                continue
            values = np.asarray(inputs[index])
            if values.size <= 16 and values.dtype.name in ("int64", "int32", "uint8", "float32"):
                model.graph.initializer.append(onnx.numpy_helper.from_array(values, graph_input.name))
                del model.graph.input[index]
        if model.ByteSize() < MAX_INPUT_BYTES:
            onnx.save(model, corpus / case.name)


def add_external_paddle_graphs(corpus: Path) -> None:
    cases_directory = SCRIPT_DIRECTORY.parents[2] / "shared/cases/paddle"
    for index, graph in enumerate(sorted([*cases_directory.rglob("*.pdmodel"), *cases_directory.rglob("*.json")])):
        if graph.name != "data.json" and graph.stat().st_size < MAX_INPUT_BYTES:
            shutil.copy(graph, corpus / f"case_{index}")


def run_fuzzer(build_directory: Path, target: str, seconds: int) -> bool:
    """Returns whether `target` ran without a failure. The corpus persists in `build_directory` between runs."""
    program, output_directory = build_directory / "bin/fuzzer", build_directory / "fuzz" / target
    corpus = output_directory / "corpus"
    with tempfile.TemporaryDirectory() as temporary_directory:
        environment = os.environ | {
            "OPSCOPE_FUZZ_TARGET": target,
            "OPSCOPE_MEMORY_MB": "32",
            "TMPDIR": temporary_directory,
            # The engine replaces operator new, and protobuf is built without ASan container annotations.
            "ASAN_OPTIONS": "alloc_dealloc_mismatch=0:detect_container_overflow=0:malloc_context_size=8",
            "UBSAN_OPTIONS": "print_stacktrace=1",
            "LSAN_OPTIONS": f"suppressions='{SCRIPT_DIRECTORY.parent / 'support/leaks.supp'}'",
        }
        if not corpus.exists():
            corpus.mkdir(parents=True)
            subprocess.run([program], env=environment | {"OPSCOPE_FUZZ_SEEDS": str(corpus)}, check=True)
            if add_seeds := {"onnx": add_conformance_cases, "paddle": add_external_paddle_graphs}.get(target):
                add_seeds(corpus)
        limits = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}", "-timeout=20", "-rss_limit_mb=4096"]
        with (output_directory / "log").open("w") as log:
            command = [program, corpus, f"-artifact_prefix={output_directory}/", "-len_control=0", *limits]
            exit_status = subprocess.run(command, env=environment, stdout=log, stderr=log, check=False).returncode
    log_text = (output_directory / "log").read_text(errors="replace")
    summary_lines = re.findall(r"^(?:Done|SUMMARY).*", log_text, re.MULTILINE)
    outcome = "passed" if exit_status == 0 else f"failed, see {output_directory}"
    print(f"{target}: {outcome}. {' '.join(summary_lines[:1])}", flush=True)
    return exit_status == 0


def main() -> None:
    build_directory, seconds = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 600
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda target: run_fuzzer(build_directory, target, seconds), sys.argv[3:] or TARGETS))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
