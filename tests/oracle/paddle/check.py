"""Checks Paddle models against Paddle, and their exports in ONNX Runtime. Run it with `./dev oracle-paddle`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.oracle import peer
from tests.oracle.sources import PADDLE_GRAPHS, PROJECT_ROOT, get_paddle_environment

CASES_DIRECTORY = PROJECT_ROOT / ".dev/paddle-cases"
# ONNX Runtime lacks some operators on float64 and on integers.
MIN_EXPORT_PASS_RATE = 0.95


def generate_cases(seed: int, names: list[str]) -> None:
    shutil.rmtree(CASES_DIRECTORY, ignore_errors=True)
    arguments = [str(seed), PADDLE_GRAPHS, *names]
    processes = []
    for major_version, name in ((2, "legacy"), (3, "pir")):
        python, environment = get_paddle_environment(major_version)
        command = [python, "-Bm", "tests.oracle.paddle.generate", CASES_DIRECTORY / name, *arguments]
        processes.append(subprocess.Popen(command, env=environment | {"OMP_NUM_THREADS": "1"}))
    if any([process.wait() for process in processes]):
        sys.exit("Case generation failed: tests.oracle.paddle.generate exited with a nonzero status.")
    for npz_path in CASES_DIRECTORY.glob("*/*/*put.npz"):
        (npz_path.parent / "test_data_set_0").mkdir(exist_ok=True)
        for index, value in enumerate(np.load(npz_path).values()):
            onnx.save_tensor(
                numpy_helper.from_array(value), npz_path.parent / f"test_data_set_0/{npz_path.stem}_{index}.pb"
            )
        npz_path.unlink()


def load_tensors(case: Path, kind: str) -> list[np.ndarray]:
    files = sorted((case / "test_data_set_0").glob(f"{kind}_*.pb"), key=lambda file: int(file.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def check_export(case: Path, opset: int, temporary_directory: Path) -> tuple[str, str]:
    """Returns the outcome ("passed", "rejected", "not run" or "failed") and the reason."""
    exported_path = temporary_directory / "model.onnx"
    command = [os.environ["OPSCOPE"], "export", case, "-o", exported_path, "--opset", str(opset)]
    if (process := subprocess.run(command, capture_output=True, text=True, check=False)).returncode != 0:
        return "rejected" if "lowest opset that can" in process.stderr else "failed", process.stderr.strip()
    tolerances = json.loads((case / "data.json").read_text())
    try:
        onnx.checker.check_model(exported_path, full_check=True)
        session = peer.create_session(exported_path, "all")
        names = [value.name for value in session.get_inputs()]
        outputs = session.run(None, dict(zip(names, load_tensors(case, "input"), strict=True)))
        for actual, expected in zip(outputs, load_tensors(case, "output"), strict=True):
            np.testing.assert_allclose(actual, expected, tolerances["rtol"], tolerances["atol"], strict=True)
    except Exception as error:
        return "not run" if "NOT_IMPLEMENTED" in str(error) else "failed", " ".join(str(error).split())[:300]
    return "passed", ""


def check_exports(cases: list[Path], opset: int) -> bool:
    counts = dict.fromkeys(("passed", "rejected", "not run", "failed"), 0)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for case in cases:
            outcome, reason = check_export(case, opset, Path(temporary_directory))
            counts[outcome] += 1
            if outcome == "failed" or (outcome != "passed" and opset >= 20):
                print(f"{outcome.upper()} at opset {opset}: {case.parent.name}/{case.name}: {reason}")
    print(f"Opset {opset}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return counts["failed"] == 0 and (opset < 20 or counts["passed"] >= MIN_EXPORT_PASS_RATE * len(cases))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="check only the cases whose names contain one of these strings")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--opsets", type=int, nargs="*", default=[11, 20])
    parser.add_argument(
        "--folders", dest="directories", type=Path, nargs="+", help="check existing cases instead of generating them"
    )
    arguments = parser.parse_args()
    peer.onnxruntime.set_default_logger_severity(4)
    if not arguments.directories:
        generate_cases(arguments.seed, arguments.names)
    directories = arguments.directories or [CASES_DIRECTORY]
    is_verified = subprocess.run([os.environ["OPSCOPE"], "verify", *directories], check=False).returncode == 0
    cases = sorted(data_set.parent for directory in directories for data_set in directory.rglob("test_data_set_0"))
    cases = [case for case in cases if not arguments.names or any(name in case.name for name in arguments.names)]
    export_results = [check_exports(cases, opset) for opset in arguments.opsets]
    return 0 if is_verified and all(export_results) else 1


if __name__ == "__main__":
    sys.exit(main())
