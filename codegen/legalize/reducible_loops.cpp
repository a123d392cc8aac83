#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_passes.hpp"
#include "codegen/base/llvm_version/llvm.hpp"
#include "codegen/legalize/legalize.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace kiln {
using namespace llvm;

Error makeLoopsReducible(Unit &unit) {
  for (Function *function : definitions(unit.module)) {
    const ReversePostOrderTraversal<const Function *> order(function);
    if (containsIrreducibleCFG<const BasicBlock *>(order, LoopInfo(DominatorTree(*function))))
      FunctionPipeline(unit, compat::fixIrreducible).run(*function);
  }
  return Error::success();
}

} // namespace kiln
