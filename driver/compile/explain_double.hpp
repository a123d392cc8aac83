#pragma once

#include "codegen/base/source_kernel.hpp"

#include <llvm/ADT/ArrayRef.h>

namespace kiln {

/// Points at the expression that brought double into the computation at `site`.
Diagnostic explainDouble(const SourceKernel &kernel, const Site &site, llvm::ArrayRef<DoubleOrigin> origins,
                         const llvm::Twine &problem);

} // namespace kiln
