// A step runs one item from the kernel's start or from a cut, up to the next cut or the kernel's end. A cut
// is a place where the item waits for others: a barrier, a subgroup operation, or the end of a loop's
// iteration that all items take together.
#pragma once

#include "codegen/analysis/regions.hpp"

namespace kiln::host {

/// A step's parameters after the kernel's own. The last four are one for each dimension.
enum StepParam : std::uint8_t {
  Scratch,
  SharedIn,  ///< The values that are the same for all items, as the last round left them.
  SharedOut, ///< Where they go for the next round.
  State,     ///< Where to go on: `kernelStart`, or what the last step returned.
  Rank,      ///< The item's number among those that run together.
  LocalId,
  GroupSize = LocalId + 3,
  GroupId = GroupSize + 3,
  FirstItem = GroupId + 3,
  StepParamCount = FirstItem + 3,
};

/// A step returns one of these, or the state of a cut. That is odd where only the subgroup waits.
inline constexpr int kernelStart = 0, kernelEnd = 0, itemFailed = -2;

/// The items of a flat kernel that run together, where it has cuts.
inline constexpr unsigned flatRunLength = 128;

struct Step {
  llvm::Function *function = nullptr;
  llvm::SmallVector<int> cuts;
  unsigned subgroupWidth = 0; ///< 0 without subgroup operations.
  bool mayFail = false;
  uint64_t scratchBytes = 0;
  llvm::SmallVector<llvm::Type *> shared; ///< The fields of SharedIn and SharedOut, `sharedFieldBytes` each.

  llvm::Argument *param(unsigned which) const {
    return function->getArg(function->arg_size() - StepParamCount + which);
  }

  /// Sets scratch memory aside, and returns its offset.
  uint64_t reserve(uint64_t bytes, llvm::Align alignment);
};

inline constexpr unsigned sharedFieldBytes = 16;

/// Moves the kernel's body into a step, and erases the kernel. With `vectorize`, it shapes the step for that.
Step makeStep(Unit &unit, llvm::Function &kernel, bool vectorize);

/// What is the same for all the items that run together.
Uniformity uniformityOf(const Step &step);

/// Puts a barrier into each inner loop that all items take together, where that lets the loop over items
/// become the inner one and vectorize well.
void cutUniformLoops(const Step &step);

} // namespace kiln::host
