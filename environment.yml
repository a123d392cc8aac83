# The toolchain that ./dev creates. LLVM 19 is the newest release with a matching SPIR-V translator.
name: kiln
channels:
  - conda-forge
dependencies:
  # Compiler libraries and tools
  - clangdev=19.1.7
  - clangxx=19.1.7
  - clang-tools=19.1.7
  - compiler-rt=19.1.7
  - llvmdev=19.1.7
  - llvm-tools=19.1.7
  - lld=19.1.7
  - llvm-spirv-19=19.1.13
  - spirv-tools=2024.3
  - spirv-headers=1.4.350.0
  - zlib
  - zstd
  - libxml2-devel
  # Old C and C++ runtimes, so that what is built here also runs outside the environment
  - libstdcxx-devel_linux-64=12
  - libgcc-devel_linux-64=12
  - sysroot_linux-64=2.28
  # Libraries
  - cli11=2.7
  - nlohmann_json=3.12
  - catch2=3.16
  - rocm-device-libs=6.4.3
  # Build tools
  - cmake=4
  - ninja
  - ccache
  # Drivers and headers for the tests
  - pocl-cpu=7.1
  - intel-opencl-rt=2025.3
  - ocl-icd
  - opencl-headers
  - libvulkan-headers
  - libvulkan-loader
  - llvm-openmp=19.1.7
