"""Checks that each source file and header compiles alone, since a unity build hides missing includes.

Usage: check_standalone.py BUILD_DIRECTORY [COMPILER_FLAG...]

Parsing the same headers takes most of the time, so each file starts from a precompiled header. That is always one which
the file itself includes, directly or not, and so it cannot hide a missing include.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILER = "clang++-22"
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
# With fewer users, precompiling a header costs more than it saves.
MIN_PRECOMPILED_HEADER_USERS = 3

Flags = tuple[str, ...]


@cache
def find_includes(path: Path) -> frozenset[Path]:
    """Returns `path` and all that it includes transitively. System headers are not opened."""
    names = INCLUDE.findall(path.read_text()) if path.is_file() else []
    return frozenset([path]).union(*(find_includes(ROOT / name) for name in names))


def collect_files(build_directory: Path, extra_flags: list[str]) -> dict[Flags, list[Path]]:
    """Groups the headers, and the sources that are only built in unity mode, by their compiler flags."""
    flags_by_file = {}
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        arguments = shlex.split(entry["command"])
        flags = tuple(flag for flag in arguments[1 : arguments.index("-o")] if not flag.startswith(("-W", "-O")))
        source = Path(entry["file"])
        is_unity = source.parent.name == "Unity"
        members = [Path(name) for name in INCLUDE.findall(source.read_text())] if is_unity else [source]
        for member in members:
            if member.is_relative_to(build_directory):
                continue
            # The first target that includes a header is the lowest layer, which has the fewest include paths.
            for path in find_includes(member):
                if path.is_file() and (is_unity or path.suffix == ".h"):
                    flags_by_file.setdefault(path, flags)
    groups = defaultdict(list)
    for path, flags in sorted(flags_by_file.items()):
        groups[(*flags, *extra_flags)].append(path)
    return groups


def select_shared_headers(files: list[Path]) -> list[Path]:
    """Returns the headers that are worth precompiling for `files`, each after those that it includes."""
    headers = {path for file in files for path in find_includes(file) if path.suffix == ".h" and path.is_file()}
    selected = []
    for header in sorted(headers, key=lambda path: (-len(find_includes(path)), path)):
        users = [file for file in files if header in find_includes(file)]
        if len(users) >= MIN_PRECOMPILED_HEADER_USERS:
            selected.append(header)
            files = [file for file in files if file not in users]
    return selected[::-1]


def compute_digest(path: Path, flags: Flags) -> str:
    contents = [(str(file), file.read_text()) for file in sorted(find_includes(path)) if file.is_file()]
    return hashlib.sha256(repr((str(path), flags, contents)).encode()).hexdigest()


class Compiler:
    """Compiles with one set of flags, each time from the largest precompiled header that the file includes."""

    def __init__(self, flags: Flags, files: list[Path], directory: Path) -> None:
        self.flags = flags
        self.precompiled: dict[Path, Path] = {}
        for header in select_shared_headers(files):
            output = directory / f"{compute_digest(header, flags)}.pch"
            if self.compile_file(header, "-fpch-instantiate-templates", "-xc++-header", "-o", output):
                self.precompiled[header] = output

    def compile_file(self, file: Path, *arguments: str | Path) -> bool:
        headers = find_includes(file).intersection(self.precompiled)
        if headers:
            largest = max(headers, key=lambda path: (len(find_includes(path)), path))
            arguments = (*arguments, "-include-pch", self.precompiled[largest])
        return subprocess.run([COMPILER, "-w", *self.flags, *arguments, file], check=False).returncode == 0

    def check_file(self, file: Path) -> bool:
        return file in self.precompiled or self.compile_file(file, "-fsyntax-only", "-xc++")


def check_files(build_directory: Path, extra_flags: list[str]) -> list[Path]:
    """Returns the files that do not compile. Those that passed before and have not changed are skipped."""
    cache_file = build_directory / "standalone_digests.txt"
    passed = set(cache_file.read_text().split()) if cache_file.exists() else set()
    groups = collect_files(build_directory, extra_flags)
    digests = {file: compute_digest(file, flags) for flags, files in groups.items() for file in files}
    changed = {flags: [file for file in files if digests[file] not in passed] for flags, files in groups.items()}
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(os.cpu_count()) as pool:
        compilers = pool.map(lambda flags: Compiler(flags, changed[flags], Path(directory)), changed)
        results = {
            file: pool.submit(compiler.check_file, file) for compiler in compilers for file in changed[compiler.flags]
        }
        passed.update(digests[file] for file, result in results.items() if result.result())
    cache_file.write_text("\n".join(passed.intersection(digests.values())))
    return [file for file, digest in digests.items() if digest not in passed]


if __name__ == "__main__":
    failed = check_files(Path(sys.argv[1]).resolve(), sys.argv[2:])
    sys.exit("\n".join(f"{file.relative_to(ROOT)} does not compile alone" for file in failed) or 0)
