// Which arrays a kernel may read and write.
#pragma once

#include "codegen/base/unit.hpp"

#include <llvm/ADT/SmallBitVector.h>

namespace llvm {
class Function;
} // namespace llvm

namespace kiln {

/// The memory that a set of accesses may touch, beside the kernel's own variables.
struct Reach {
  /// For each argument, whether an address may be computed from its array's.
  llvm::SmallBitVector arrays;
  /// An address may come from outside the kernel, in an array's elements or in a value. It may then lie in
  /// any array, also one that is an argument.
  bool outside = false;
};

struct MemoryUse {
  Reach reads, writes;

  /// What the manifest says of each argument.
  std::vector<detail::Access> access(llvm::ArrayRef<detail::Argument> args) const;
};

/// Follows each address back to its origins, through integers and through memory.
MemoryUse analyzeMemoryUse(llvm::Function &entry, unsigned argumentCount);

} // namespace kiln
