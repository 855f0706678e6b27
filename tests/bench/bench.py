"""Benchmarks Opscope against other runtimes and tools. Run it with `./dev bench [MODEL...]`."""

import argparse
import os
from pathlib import Path

from tests.bench import commands, comparison, graphs, operators, runs, scaling
from tests.oracle import peer
from tests.oracle.models import select_models

SUITES = ["graphs", "steps", "compare", "operators", "commands", "scaling", "runs"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="names of real models, or of operators")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=20, help="timed runs per process")
    parser.add_argument("--rounds", type=int, default=3, help="processes per runtime and setting")
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--timeout", type=float, default=120, help="Netron's timeout per graph, in seconds")
    options = parser.parse_args()
    suites = [options.only] if options.only else ["runs"] if options.models else SUITES
    if "graphs" in suites:
        graphs.report_graphs(options.timeout)
    if "steps" in suites:
        report_step_latency(options.models or ["resnet50", "piper"])
    if "compare" in suites:
        comparison.report_comparison(options.models or ["resnet50", "minilm"])
    if "operators" in suites:
        operators.report_operators(options.models, options.threads)
    if "commands" in suites:
        commands.report_commands(select_models(options.models or ["mobilenetv3", "resnet50", "minilm", "piper"]))
    if "scaling" in suites:
        scaling.report_scaling()
    if "runs" in suites:
        runs.report_runs(select_models(options.models), options.threads, options.repeat, options.rounds)


def report_step_latency(names: list[str]) -> None:
    actions = ("step", "back", "select")
    print(f"{'latency, ms':20}" + "".join(f"{action:>9}{'max':>9}" for action in actions))
    for model in select_models(names):
        times = peer.run_json_command(Path(os.environ["OPSCOPE"]).with_name("window_bench"), model.get_path(), "steps")
        cells = "".join(f"{times[action]:9.1f}{times[action + '_slowest']:9.1f}" for action in actions)
        print(f"{model.name:20}{cells}", flush=True)


if __name__ == "__main__":
    main()
