"""Runs the node cases of the onnx package in requirements.txt, and cases that its reference implementation computes.

Fails unless the failing cases are exactly those listed in docs/operators.md. Run it with `./dev oracle-ops`. If a
directory is passed as the argument, the cases are kept there.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import onnx
from onnx.backend.test.case import node
from onnx.reference import ReferenceEvaluator

from tests.oracle.onnx_suite import reference_cases
from tests.oracle.onnx_suite.case_files import write_case

FIRST_NEW_OPSET = 28
# The tolerance that onnx.backend.test.runner applies to bfloat16 outputs.
BFLOAT16_RTOL = 2**-6
MANUAL_PATH = Path(__file__).parents[3] / "docs/operators.md"


def read_documented_failures() -> set[str]:
    section = MANUAL_PATH.read_text().partition("## ONNX's own cases")[2].partition("\n## ")[0]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("| `")]
    release = onnx.__version__.rpartition(".")[0]
    return {name for row in rows if release in row[2] for name in re.findall(r"`(test_[\w-]+)`", row[1])}


def write_node_cases(directory: Path) -> dict[str, int]:
    """Returns each case's opset of the default domain."""
    opsets = {}
    for case in node.collect_testcases(None):
        is_bfloat16 = all(
            output.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for output in case.model.graph.output
        )
        rtol = max(case.rtol, BFLOAT16_RTOL) if is_bfloat16 else case.rtol
        write_case(directory / case.name, case.model, case.data_sets, rtol, case.atol)
        opsets[case.name] = next((entry.version for entry in case.model.opset_import if not entry.domain), 0)
    return opsets


def write_reference_cases(directory: Path) -> set[str]:
    names = set()
    for index, case in enumerate(reference_cases.generate_cases()):
        name = f"{index:03}_{case.name}"
        outputs = ReferenceEvaluator(case.model).run(None, case.inputs)
        write_case(directory / name, case.model, [(list(case.inputs.values()), outputs)], rtol=1e-4, atol=1e-5)
        names.add(name)
    return names


def find_failures(directory: Path, options: list[str]) -> dict[str, str]:
    command = [os.environ["OPSCOPE"], "verify", "--json", *options, str(directory)]
    report = json.loads(subprocess.run(command, check=False, stdout=subprocess.PIPE).stdout)
    return {Path(case["path"]).name: case["reason"] for case in report["cases"] if not case["passed"]}


def main() -> int:
    warnings.simplefilter("ignore")
    documented = read_documented_failures()
    is_as_documented = True
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(sys.argv[1] if len(sys.argv) > 1 else temporary_directory)
        opsets = write_node_cases(root / "node")
        groups = {
            "node cases": set(opsets),
            f"node cases from opset {FIRST_NEW_OPSET}": {name for name in opsets if opsets[name] >= FIRST_NEW_OPSET},
            "reference cases": write_reference_cases(root / "reference"),
        }
        for mode, options in (("unfused", []), ("fused", ["--fused"])):
            failures = find_failures(root, options)
            for title, names in groups.items():
                print(f"onnx {onnx.__version__}, {mode}: {len(names - failures.keys())} of {len(names)} {title} pass")
            for name in sorted(failures.keys() ^ documented):
                print(f"FAIL {name}: {failures.get(name, 'passed, but docs/operators.md lists it as failing')}")
                is_as_documented = False
    return 0 if is_as_documented else 1


if __name__ == "__main__":
    sys.exit(main())
