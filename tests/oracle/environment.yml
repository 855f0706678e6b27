# Makes the real models that check and time Opscope. The peer itself comes from requirements.txt.
name: opscope-oracle
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu=2.10
  - timm=1.0
  - transformers=5
  - onnxscript
  - scikit-learn
  - skl2onnx
  - huggingface_hub=1
  - onnx=1.21
