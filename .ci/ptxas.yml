# For the tests that assemble PTX, on a machine that has no CUDA toolkit.
name: kiln-ptxas
channels:
  - conda-forge
dependencies:
  - cuda-nvcc-tools=13.0
