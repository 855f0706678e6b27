"""Copies PROGRAM's dependencies from this interpreter's conda environment into PREFIX: bundle.py PROGRAM PREFIX."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = Path(sys.prefix).resolve()
PLUGIN_PATTERNS = [
    "platforms/libqxcb.so",
    "platforms/libqwayland.so",
    "platforms/libqoffscreen.so",
    "platforminputcontexts/*.so",
    "platformthemes/*.so",
    "wayland-decoration-client/*.so",
    "wayland-shell-integration/libxdg-shell.so",
    "iconengines/*.so",
    "imageformats/*.so",
]
# A fallback for machines that have no fonts installed.
FONT_PATH = ENVIRONMENT / "fonts/DejaVuSans.ttf"


def find_libraries(binaries: list[Path]) -> set[Path]:
    ldd_output = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=True).stdout
    resolved_paths = (Path(path) for path in re.findall(r"=> (.+) \(0x", ldd_output))
    return {ENVIRONMENT / "lib" / path.name for path in resolved_paths if path.resolve().is_relative_to(ENVIRONMENT)}


def copy_licenses(files: set[Path], directory: Path) -> None:
    """Copies the licenses of the conda packages that own `files` into `directory`."""
    names = {str(file.relative_to(ENVIRONMENT)) for file in files}
    lines = ["Opscope bundles these unmodified conda-forge packages. Each may be replaced by another build.\n"]
    for metadata_file in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(metadata_file.read_text())
        if names.isdisjoint(package["files"]):
            continue
        info_directory = Path(package["extracted_package_dir"]) / "info"
        if not info_directory.exists():
            sys.exit(
                f"The license of {package['name']} is missing from the package cache. Delete {ENVIRONMENT} and retry."
            )
        target = directory / package["name"]
        if (info_directory / "licenses").exists():
            shutil.copytree(info_directory / "licenses", target, dirs_exist_ok=True)
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                target.mkdir(parents=True, exist_ok=True)
                shutil.copy(ENVIRONMENT / name, target)
        homepage = json.loads((info_directory / "about.json").read_text()).get("home", "")
        lines.append(f"{package['name']} {package['version']}: {package['license']}; {homepage}")
    # FreeType's license requires this credit, and its package has no license text.
    lines.append("\nPortions of this software are copyright The FreeType Project, and are used under the FTL.")
    (directory / "README").write_text("\n".join(lines) + "\n")


def main() -> None:
    program, prefix = Path(sys.argv[1]), Path(sys.argv[2])
    bundle_directory = prefix / "lib/opscope/bundle"
    shutil.rmtree(bundle_directory, ignore_errors=True)
    plugins = [path for pattern in PLUGIN_PATTERNS for path in (ENVIRONMENT / "lib/qt6/plugins").glob(pattern)]
    files = {*plugins, *find_libraries([program, *plugins])}
    # Keep the directory layout, because the libraries find each other by relative paths.
    for file in files:
        target = bundle_directory / file.relative_to(ENVIRONMENT / "lib")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    (bundle_directory / "fonts").mkdir()
    shutil.copy(FONT_PATH, bundle_directory / "fonts")
    shutil.copy(Path(__file__).with_name("fonts.conf"), bundle_directory)
    copy_licenses({*files, FONT_PATH}, prefix / "share/doc/opscope/licences")


if __name__ == "__main__":
    main()
