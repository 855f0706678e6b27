"""Times the rendering of fully expanded graphs against Netron."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.decoder import save_decoder
from tests.oracle import peer
from tests.oracle.models import select_models

REAL_MODELS = ["resnet50", "minilm", "piper"]
ROUND_COUNT = 3


def measure_svg_seconds(model: Path, directory: Path) -> float:
    start = time.perf_counter()
    subprocess.run(
        [os.environ["OPSCOPE"], "export", model, "-o", directory / "graph.svg"], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def measure_netron_seconds(model: Path, timeout: float) -> float | None:
    if timeout <= 0 or not shutil.which("chromium"):
        return None
    return peer.run_json_command(sys.executable, "-B", "-m", "tests.bench.netron_peer", model, timeout)["seconds"]


def report_graphs(timeout: float) -> None:
    """`timeout` is Netron's time limit per graph, in seconds."""
    window_bench = Path(os.environ["OPSCOPE"]).with_name("window_bench")
    if not shutil.which("chromium"):
        print("Skipping Netron: `chromium` is not on the PATH.")
    titles = ("nodes", "SVG ms", "Netron ms", "speedup", "window ms", "peak MB", "frame ms", "search ms")
    print(f"{'graph':20}" + "".join(f"{title:>11}" for title in titles))
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        graphs = {model.name: model.get_path() for model in select_models(REAL_MODELS)}
        graphs |= {
            f"decoder {node_count}": save_decoder(directory / str(node_count), node_count)
            for node_count in (500, 5000, 50000)
        }
        graphs["decoder 500, 4.5 GB"] = save_decoder(directory / "large_weights", 500, hidden_size=3072)
        for name, model in graphs.items():
            svg_seconds = statistics.median(measure_svg_seconds(model, directory) for _ in range(ROUND_COUNT))
            samples = [peer.run_json_command(window_bench, model) for _ in range(ROUND_COUNT)]
            window_metrics = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
            netron_seconds = measure_netron_seconds(
                model, 0 if window_metrics["nodes"] > 10000 or "GB" in name else timeout
            )
            cells = [
                f"{window_metrics['nodes']:.0f}",
                f"{svg_seconds * 1000:.0f}",
                *((f"{netron_seconds * 1000:.0f}", f"{netron_seconds / svg_seconds:.0f}x") if netron_seconds else "--"),
            ]
            cells += [
                f"{window_metrics['open_ms']:.0f}",
                f"{window_metrics['peak_mb']:.0f}",
                f"{window_metrics['frame_ms']:.1f}",
                f"{window_metrics['search_ms']:.1f}",
            ]
            print(f"{name:20}" + "".join(f"{cell:>11}" for cell in cells), flush=True)
