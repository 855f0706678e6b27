# Holds one release of Paddle, from a requirements file beside this one.
name: opscope-paddle
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - libgomp
