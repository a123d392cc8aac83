#pragma once

#include "codegen/base/ir.hpp"

namespace kiln {

/// Replaces memcpy, memmove and memset with loads and stores, in a loop where they are long.
llvm::Error expandMemoryCalls(Unit &unit);
/// The same for one call, unless it would need a loop. Returns whether it did.
bool expandIfShort(llvm::MemIntrinsic &call);

} // namespace kiln
