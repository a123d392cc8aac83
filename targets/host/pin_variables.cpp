#include "targets/host/host.hpp"

#include <llvm/IR/DebugInfo.h>

namespace kiln::host {
using namespace llvm;
namespace {

/// Gives each line an instruction that stays, so that a breakpoint finds it even if its own code folds away.
void pinLines(Function &function, Value *sink) {
  for (BasicBlock &block : function) {
    unsigned line = 0;
    for (Instruction &instruction : make_range(block.getFirstInsertionPt(), block.end())) {
      const DebugLoc &place = instruction.getDebugLoc();
      if (isa<AllocaInst>(instruction) || !place || place.getLine() == 0 ||
          std::exchange(line, place.getLine()) == place.getLine())
        continue;
      IRBuilder<> builder(&instruction);
      builder.CreateStore(builder.getInt8(0), sink, true);
    }
  }
}

} // namespace

void pinVariables(Module &module, bool onlyArrays) {
  for (Function *function : definitions(module)) {
    const DISubprogram *scope = function->getSubprogram();
    if (!scope || isEntry(*function) || isLibraryFile(module, scope->getFilename()))
      continue;
    // No pass takes a variable apart once its address has been stored where it cannot follow.
    IRBuilder<> builder(&*function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    const SmallVector<AllocaInst *> slots = collect<AllocaInst>(*function);
    Value *sink = builder.CreateAlloca(builder.getPtrTy());
    for (AllocaInst *slot : slots)
      if (slot->isStaticAlloca() && slot->comesBefore(cast<Instruction>(sink)) &&
          (slot->getAllocatedType()->isArrayTy() || (!onlyArrays && !findDVRDeclares(slot).empty())))
        builder.CreateStore(slot, sink, true);
    // Nor do two variables share a place, or lose their last values early.
    for (IntrinsicInst *marker : collect<IntrinsicInst>(*function))
      if (marker->isLifetimeStartOrEnd())
        marker->eraseFromParent();
    if (!onlyArrays)
      pinLines(*function, sink);
  }
}

} // namespace kiln::host
