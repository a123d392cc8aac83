# CUDA's headers and runtime, for the stub's tests. Nothing that Kiln ships uses them.
name: kiln-device-apis
channels:
  - conda-forge
dependencies:
  - cuda-cudart-dev_linux-64=12.9
  - cuda-crt-dev_linux-64=12.9
