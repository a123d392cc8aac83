// Level Zero: Kernel SPIR-V for Intel's GPUs. A kernel receives plain addresses, so it has no offset
// parameters.
#pragma once

#include "targets/spirv/kernel.hpp"

namespace kiln {

inline const Backend &levelZeroBackend() {
  static const KernelSpirvBackend backend;
  return backend;
}

} // namespace kiln
