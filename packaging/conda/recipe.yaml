# Build it with: rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: opscope
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B conda-build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DOPSCOPE_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=ON
    - cmake --build conda-build --parallel "$CPU_COUNT"
    - cmake --install conda-build

requirements:
  build:
    - ${{ "gxx_linux-aarch64" if aarch64 else "gxx_linux-64" }} 15.*
    - cmake
    - ninja
  host:
    - qt6-main 6.12.*
    - libgl-devel
    - libegl-devel
    - libonnx 1.22.*
    - libprotobuf 7.35.*
    - libabseil
    - eigen 5.0.*
    - tbb-devel 2023.*
    - cli11 2.7.*
    - nlohmann_json 3.12.*
    - re2
    - yaml-cpp 0.8.*
    - libsndfile
    - icu
    - inja 3.5.*
    - openssl 3.*
    - libarchive 3.8.* lgpl*
  run:
    - libonnx 1.22.*

tests:
  - script:
      - opscope run "$PREFIX/share/opscope/examples/edge_directions.onnx"
      - opscope export "$PREFIX/share/opscope/examples/edge_directions.onnx" -o graph.png

about:
  summary: Inspect and run ONNX and PaddlePaddle models
  license: Apache-2.0
  license_file: LICENSE
