// What is the same for several items.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/BasicBlock.h>

namespace kiln {

/// Describes the function as it was when analyzed. A load from an address that all items share gives them one
/// value, because a write between their loads would be a race.
class Uniformity {
public:
  /// Knows of no such value.
  Uniformity() = default;
  /// Among some items that differ in the values that `differs` names, in their variables, and in what atomics
  /// and volatile loads give them. They may be a group, one row of it, or the items of one thread.
  Uniformity(llvm::Function &function, llvm::function_ref<bool(const llvm::Value *)> differs);
  /// Among the items of a group.
  explicit Uniformity(llvm::Function &function);

  /// Whether all items compute this value equally often, and get the same.
  bool isShared(const llvm::Value *value) const { return shared.contains(value); }
  /// Whether all items pass through the block equally often.
  bool isCommon(const llvm::BasicBlock *block) const { return shared.contains(block); }
  /// Whether the items that reach the block's end may go on in different ways.
  bool diverges(const llvm::BasicBlock *block) const { return diverging.contains(block); }

  /// Whether items may come to one barrier in different turns of a loop, or the loop has several entries, so
  /// that its turns are not defined. Nothing then counts as shared or common.
  bool mayArriveApart() const { return arrivesApart; }

private:
  llvm::SmallPtrSet<const llvm::Value *, 32> shared;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 8> diverging;
  bool arrivesApart = false;
};

} // namespace kiln
