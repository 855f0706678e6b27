name: opscope
channels:
  - conda-forge
dependencies:
  # Tools
  - cxx-compiler=2.0
  - gxx=15.3
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - clang-tools=22.1
  - clang-22=22.1  # the built-in headers that clang-tidy needs
  - ruff=0.16
  # Libraries
  - qt6-main=6.12
  - libgl-devel=1.7
  - libegl-devel=1.7
  - libonnx=1.22
  - libprotobuf=7.35
  - eigen=5.0
  - tbb-devel=2023.1
  - cli11=2.7
  - nlohmann_json=3.12
  - re2=2025.11
  - yaml-cpp=0.8
  - libsndfile=1.2
  - icu=78
  - inja=3.5
  - openssl=3
  - libarchive=3.8.*=lgpl*  # the default build is GPL
  # For tests: ONNX's conformance cases, and NumPy as an independent reader of our files
  - onnx=1.22
  - python=3.11
