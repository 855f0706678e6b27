#!/usr/bin/env bash
# Installs and packages the last commit from a clone, deletes the clone with its environment, and tests the installations:
# check.sh [MODEL...]. Requires Xvfb, xdotool, dpkg-deb, and the system's CMake and C++ compiler.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
temp_dir=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$temp_dir"' EXIT

git clone --quiet "file://$root" "$temp_dir/clone"
export CCACHE_DIR=${CCACHE_DIR:-$root/.dev/ccache}
"$temp_dir/clone/dev" install "$temp_dir/installed"
"$temp_dir/clone/dev" package
mkdir "$temp_dir/unpacked here"
tar -C "$temp_dir/unpacked here" --strip-components 1 -xf "$temp_dir"/clone/build/package/*.tar.gz
dpkg-deb --extract "$temp_dir"/clone/build/package/*.deb "$temp_dir/deb"
rm -rf "$temp_dir/clone"

Xvfb -displayfd 3 -nolisten tcp -screen 0 1440x900x24 3>"$temp_dir/display" &
until [[ -s $temp_dir/display ]]; do sleep 0.1; done
export DISPLAY=:$(<"$temp_dir/display")

for prefix in "$temp_dir/installed" "$temp_dir/unpacked here" "$temp_dir/deb/usr"; do
    opscope=(env -i HOME="$temp_dir" LANG=C.UTF-8 DISPLAY="$DISPLAY" "$prefix/bin/opscope")
    rm -rf "$temp_dir/example"
    cmake -S "$prefix/share/doc/opscope/docs/example" -B "$temp_dir/example" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build "$temp_dir/example" >/dev/null
    for model in "$prefix/share/opscope/examples/edge_directions.onnx" "$@"; do
        "${opscope[@]}" run "$model" | tail -n 1
        "$temp_dir/example/largest" "$model" | tail -n 1
        "${opscope[@]}" "$model" &
        # The window title includes the model's name once the graph is drawn.
        timeout 30 xdotool search --sync --onlyvisible --name '. .* Opscope$' >/dev/null
        kill $!
        wait $! || true
    done
    echo "$prefix works"
done
