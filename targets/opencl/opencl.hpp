// OpenCL: Kernel SPIR-V for drivers that take it. A kernel receives whole memory objects, each with an
// offset, and CPU drivers vectorize across items themselves.
#pragma once

#include "targets/spirv/kernel.hpp"

namespace kiln {

inline const Backend &openclBackend() {
  static const KernelSpirvBackend backend;
  return backend;
}

} // namespace kiln
