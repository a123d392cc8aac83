// Writes a lowered module as SPIR-V.
#pragma once

#include "codegen/base/unit.hpp"

namespace kiln::vulkan {

/// Each function with external linkage becomes an entry point, with its parameters as push constants.
/// Adds the features and specialization constants that the module uses to the variant.
llvm::Expected<std::string> writeShader(Unit &unit);

} // namespace kiln::vulkan
