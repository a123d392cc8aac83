#pragma once

#include <llvm/IR/CFG.h>
#include <llvm/IR/Function.h>

namespace kiln {

/// Several of LLVM's passes take time for each pair of a switch's cases: simplifycfg, value numbering, tail
/// merging and block placement. Such a function does without them.
inline bool hasHugeSwitch(const llvm::Function &function) {
  return llvm::any_of(function, [](const llvm::BasicBlock &block) { return llvm::succ_size(&block) > 1024; });
}

} // namespace kiln
