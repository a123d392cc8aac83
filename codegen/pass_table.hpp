#pragma once

#include "codegen/unit.hpp"

namespace kiln {

/// Every shared pass by name, so that a test can run one alone.
llvm::ArrayRef<Pass> sharedPasses();

} // namespace kiln
