// OpenCL: Kernel SPIR-V for drivers that take it. A kernel receives whole memory objects, each with an
// offset, and CPU drivers vectorize across items themselves.
#pragma once

#include "targets/backend.hpp"

namespace kiln {

const Backend &openclBackend();

} // namespace kiln
