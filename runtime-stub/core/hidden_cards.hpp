// Cards that CUDA_VISIBLE_DEVICES and its relatives hide. Only the vendor's own API heeds those variables.
#pragma once

#include "runtime-stub/core/driver.hpp"

namespace kiln::stub {

/// The variable that keeps this card from its vendor's API, or null. Opens that API if a variable is set.
const char *variableHiding(const DeviceFacts &card);

} // namespace kiln::stub
