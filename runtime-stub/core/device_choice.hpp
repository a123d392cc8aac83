// Which device runs a launch that names no buffer and no queue.
#pragma once

#include "runtime-stub/core/library.hpp"

namespace kiln::stub {

/// The innermost scope's device, the thread's default, or else the best within KILN_DEVICE: for the whole
/// library if some device runs it, and otherwise for this kernel.
Status deviceForKernel(kiln_library &library, std::size_t kernel, kiln_device *&device);

} // namespace kiln::stub
