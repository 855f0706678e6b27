"""Rejects an include that runs against the layer order of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each directory may include itself and those listed before it.
LAYERS = {
    "kernels": "tensor simd base elementwise movement reduce quantize gemm conv sequence vision misc",
    "core": """support io graph tensor_io onnx weights ops shapes rewrite paddle analysis layout runtime load debug
        processing inputs export compare report api""",
    "views": """common painting graph values breakpoints compare diagnostics export find help inputs node report
        start times""",
    "app": "common cli controllers window .",
}
DIRECTORIES = [Path(layer, name) for layer, names in LAYERS.items() for name in names.split()]
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]')
QT_HEADER = re.compile(r"Q[A-Za-z0-9]+(/.*)?")


def find_directory(path: Path) -> Path | None:
    """Returns the entry of DIRECTORIES that contains the file `path`, or None."""
    directory = Path(*path.parent.parts[:2])
    return directory if directory in DIRECTORIES else None


def check_include(root: Path, path: Path, header: str, is_quoted: bool) -> str | None:
    """Returns why the file `path` must not include `header`, or None."""
    if path.parts[0] in ("kernels", "core") and QT_HEADER.fullmatch(header):
        return f"{path.parts[0]}/ must not use Qt"
    if header.split("/")[0] not in (*LAYERS, "tests"):
        is_local = is_quoted and (root / path.parent / header).is_file()
        return "a project header must be named from the project's root" if is_local else None
    source, target = find_directory(path), find_directory(Path(header))
    if target is None or DIRECTORIES.index(target) > DIRECTORIES.index(source):
        return f"{source}/ may include only itself and earlier layers"
    # A subdirectory is above its parent, so that the two cannot form a cycle.
    if path.parent in Path(header).parent.parents and path.parent != Path("app"):
        return f"{path.parent}/ must not include its own subdirectory"
    return None


def find_violations(root: Path) -> Iterator[str]:
    for file in sorted(file for layer in LAYERS for file in (root / layer).rglob("*") if file.suffix in (".h", ".cpp")):
        path = file.relative_to(root)
        if find_directory(path) is None:
            yield f"{path}: {path.parent}/ is not listed in LAYERS of {Path(__file__).name}"
            continue
        for line_number, line in enumerate(file.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := check_include(root, path, match[2], match[1] == '"')):
                yield f"{path}:{line_number}: includes {match[2]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(find_violations(Path(sys.argv[1]))) or 0)
