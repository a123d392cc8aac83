#pragma once

#include "codegen/base/unit.hpp"

namespace kiln {

/// Turns each `long double` within a constant into an integer with its bits. A kernel may read the fields
/// beside one, and LLVM's PTX printer crashes on it.
llvm::Error rewriteLongDoubleConstants(Unit &unit);

} // namespace kiln
