"""Generates cases with this interpreter's Paddle: generate.py OUTPUT_DIRECTORY SEED MODELS_DIRECTORY [NAME...]

Paddle rejects many random settings and crashes on some, so each case is generated in a child process.
"""

import json
import os
import shutil
import signal
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.oracle.paddle import case, layer_cases, networks, tensor_cases

NETWORK_TOLERANCES = {"rtol": 1e-3, "atol": 1e-4}
# The timeouts for an operator case and for a network case. Some settings make Paddle hang.
TIMEOUT_SECONDS = (10, 120)


def generate_case(make_case: Callable[[], case.Case | None], directory: Path) -> None:
    test_case = make_case()
    if test_case is None:
        raise NotImplementedError(f"the case does not apply to Paddle {case.paddle.__version__}")
    case.save_case(test_case, directory)
    (directory / "data.json").write_text(json.dumps(test_case.tolerances | {"name": test_case.name}))


def generate_network(save_model: Callable[[Path], None], directory: Path) -> None:
    save_model(directory)
    (directory / "data.json").write_text(json.dumps(NETWORK_TOLERANCES))


def list_case_writers(models_directory: Path) -> Iterator[tuple[str, Callable[[Path], None]]]:
    for family, (make_case, case_count) in (tensor_cases.FAMILIES | layer_cases.FAMILIES).items():
        for case_index in range(case_count):
            yield (
                f"{family}_{case_index:03}",
                lambda directory, make_case=make_case: generate_case(make_case, directory),
            )
    for name, save_model in (*networks.list_builtin_networks(), *networks.list_weightless_graphs(models_directory)):
        yield f"network_{name}", lambda directory, save_model=save_model: generate_network(save_model, directory)


def run_in_child_process(write_case: Callable[[Path], None], directory: Path, seed: int, log_descriptor: int) -> bool:
    directory.mkdir(parents=True)
    if (child_pid := os.fork()) == 0:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log_descriptor, stream.fileno())
        try:
            signal.alarm(TIMEOUT_SECONDS[directory.name.startswith("network")])
            case.set_seed(seed)
            write_case(directory)
        except Exception as error:
            print(directory.name, " ".join(traceback.format_exception_only(error)[-1].split())[-300:], flush=True)
            os._exit(1)
        os._exit(0)
    has_succeeded = os.waitpid(child_pid, 0)[1] == 0
    if not has_succeeded:
        shutil.rmtree(directory)
    return has_succeeded


def main() -> None:
    root, seed, models_directory, *name_filters = sys.argv[1:]
    Path(root).mkdir(parents=True)
    with open(Path(root) / "rejected.log", "a") as log:
        results = [
            run_in_child_process(write_case, Path(root) / name, zlib.crc32(f"{name} {seed}".encode()), log.fileno())
            for name, write_case in list_case_writers(Path(models_directory))
            if not name_filters or any(name_filter in name for name_filter in name_filters)
        ]
    summary = f"generated {sum(results)} cases and rejected {results.count(False)}"
    print(f"Paddle {case.paddle.__version__} {summary}; see {log.name}")


if __name__ == "__main__":
    main()
