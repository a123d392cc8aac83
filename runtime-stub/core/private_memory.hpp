// The room that an item's variables take on the threads of a driver for CPUs.
#pragma once

#include "runtime-stub/core/device.hpp"

namespace kiln::stub {

/// The most that one item needs in any function of a SPIR-V module.
std::uint64_t privateBytesOf(std::string_view spirv);

/// Lowers the function's largest group to what fits on a stack. Fails if no group does.
Status fitGroupsToStack(const kiln_device &device, std::uint64_t privateBytes, Function &function);

} // namespace kiln::stub
