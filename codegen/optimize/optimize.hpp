// Passes that make a kernel faster, and leave its results as they are.
#pragma once

#include "codegen/base/ir.hpp"

namespace kiln {

/// What makes a faster version of an entry point worth having on a back end.
struct VersionPlan {
  /// The driver vectorizes across items, which goes best without a test for the range's end.
  bool wholeGroups = false;
  /// The back end gains from knowing that arrays do not overlap.
  bool noOverlap = false;
  /// Wide accesses are faster than narrow ones, so several items may share a thread.
  bool coarsen = false;
  /// The back end runs items side by side itself, so not even `--coarsen always` applies.
  bool neverCoarsen = false;
};

/// Adds the versions of the general entry point, and describes their conditions in the unit's `entries`.
llvm::Error addVersions(Unit &unit, const VersionPlan &plan);

/// Replaces the parameters whose values the conditions fix, in a copy of an entry point.
void bindValues(llvm::Function &copy, const detail::Conditions &when);

/// Copies an entry point, as the variant's next version.
llvm::Function &addVersion(Unit &unit, llvm::Function &original, const detail::Conditions &when);

/// LLVM's optimizer, with short loops that load unrolled further and their loads gathered.
llvm::Error optimizeForGpu(Unit &unit);

} // namespace kiln
