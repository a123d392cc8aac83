# Mesa's Vulkan driver for CPUs, the validation layers and a GLSL compiler, for tests and benchmarks.
# Their SPIRV-Tools conflicts with the toolchain's, so they live in an environment of their own.
name: kiln-vulkan
channels:
  - conda-forge
dependencies:
  - mesa-lavapipe=26
  - vulkan-validation-layers
  - glslang
