"""Generates the manual's screenshots from real models. Run it with `./dev screenshots`."""

import os
import subprocess
import tempfile
from pathlib import Path

import onnx

from tests.oracle.models import minilm, resnet18

IMAGE_DIRECTORY = Path(__file__).parents[2] / "docs/images"


def save_with_shifted_padding(source: Path, target: Path) -> None:
    """Simulates a converter bug: one strided convolution is padded only at the end of each axis."""
    model = onnx.load(source)
    conv = next(node for node in model.graph.node if node.name == "/layer3/layer3.0/conv1/Conv")
    next(attribute for attribute in conv.attribute if attribute.name == "pads").ints[:] = [0, 0, 1, 1]
    onnx.save(model, target)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "minilm.onnx").symlink_to(minilm.get_path())
        (directory / "resnet18.onnx").symlink_to(resnet18.get_path())
        save_with_shifted_padding(resnet18.get_path(), directory / "converted.onnx")
        environment = os.environ | {
            "QT_QPA_PLATFORM": "offscreen",
            "XDG_CONFIG_HOME": directory_name,
            "XDG_DATA_HOME": directory_name,
        }
        program = Path(os.environ["OPSCOPE"]).with_name("screenshots")
        subprocess.run([program, IMAGE_DIRECTORY], cwd=directory, env=environment, check=True)


if __name__ == "__main__":
    main()
