#include "codegen/legalize/legalize.hpp"

#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

namespace kiln {
using namespace llvm;

Error scalarize(Unit &unit) {
  runModulePasses(unit, "function(scalarizer,lower-switch)");
  return Error::success();
}

Error tidy(Unit &unit) {
  runModulePasses(unit, "function(instsimplify,early-cse,adce)");
  return Error::success();
}

Error expandWideDivision(Unit &unit) {
  for (BinaryOperator *operation : collect<BinaryOperator>(unit.module)) {
    if (!operation->isIntDivRem() || operation->getType()->getScalarSizeInBits() <= 64)
      continue;
    if (operation->getOpcode() == Instruction::UDiv || operation->getOpcode() == Instruction::SDiv)
      expandDivision(operation);
    else
      expandRemainder(operation);
  }
  return Error::success();
}

Error sortBlocks(Unit &unit) {
  for (Function *function : definitions(unit.module)) {
    EliminateUnreachableBlocks(*function);
    BasicBlock *previous = nullptr;
    for (BasicBlock *block : ReversePostOrderTraversal(function)) {
      if (previous)
        block->moveAfter(previous);
      previous = block;
    }
  }
  return Error::success();
}

} // namespace kiln
