# Holds the onnx release of requirements.txt, which is newer than conda-forge's.
name: opscope-onnx-suite
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
