// What a prepared kernel uses, and where in the source it first does so.
#pragma once

#include "codegen/unit.hpp"

#include <map>

namespace llvm {
class Function;
} // namespace llvm

namespace kiln {

struct Usage {
  /// Fp64 and Fp16 count only where a value is computed with, not where its bytes are copied.
  std::map<detail::Feature, Site> features;
  bool grouped = false;
  bool dynamicLocal = false;
  std::uint64_t localBytes = 0;
  Location largestLocal;
  std::vector<detail::Access> access; ///< For each argument.
};

Usage analyzeUsage(const Unit &unit);

/// What the entry point may do with the memory of each of its `count` arguments.
std::vector<detail::Access> analyzeAccess(llvm::Function &entry, unsigned count);

} // namespace kiln
