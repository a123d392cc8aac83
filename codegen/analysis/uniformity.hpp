// What is the same for all items of a group.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/BasicBlock.h>

namespace kiln {

/// Describes the function as it was when analyzed. A load from an address that all items share gives them one
/// value, because a write between their loads would be a race.
class Uniformity {
public:
  /// Knows of no such value.
  Uniformity() = default;
  /// Items differ in their ids, their variables, what atomics give them, and the `differing` values.
  explicit Uniformity(llvm::Function &function, llvm::ArrayRef<const llvm::Value *> differing = {});

  /// Whether all items compute this value equally often, and get the same.
  bool isShared(const llvm::Value *value) const { return shared.contains(value); }
  /// Whether all items pass through the block equally often.
  bool isCommon(const llvm::BasicBlock *block) const { return shared.contains(block); }

  /// Whether items may come to one barrier in different turns of a loop, or the loop has several entries, so
  /// that its turns are not defined. Nothing then counts as shared or common.
  bool mayArriveApart() const { return arrivesApart; }

private:
  llvm::SmallPtrSet<const llvm::Value *, 32> shared;
  bool arrivesApart = false;
};

} // namespace kiln
