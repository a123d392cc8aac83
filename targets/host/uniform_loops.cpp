#include "targets/host/step.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace kiln::host {
using namespace llvm;
namespace {

/// Whether neighbouring items get values that lie close together.
bool variesGently(const Value *value, const Uniformity &uniformity, SmallPtrSetImpl<const Value *> &seen) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || uniformity.isShared(value) || !seen.insert(value).second)
    return true;
  if (instruction->getOpcode() == Instruction::Mul || instruction->getOpcode() == Instruction::Shl) {
    const auto *factor = dyn_cast<ConstantInt>(instruction->getOperand(1));
    if (!factor || factor->getValue().ugt(instruction->getOpcode() == Instruction::Mul ? 4 : 2))
      return false;
  } else if (!isa<GetElementPtrInst, CastInst, PHINode>(instruction) &&
             !is_contained({Instruction::Add, Instruction::Sub, Instruction::Or, Instruction::And},
                           instruction->getOpcode())) {
    return false;
  }
  return all_of(instruction->operands(),
                [&](const Value *operand) { return variesGently(operand, uniformity, seen); });
}

/// An item that walks along its own row is better left to do so than turned into a gather.
bool gainsFromCut(const Loop &loop, const Uniformity &uniformity) {
  if (!loop.isInnermost() || !loop.getLoopLatch() || !uniformity.isCommon(loop.getHeader()) ||
      !uniformity.isCommon(loop.getLoopLatch()))
    return false;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &instruction : *block) {
      if (instruction.isAtomic() || instruction.isVolatile() ||
          (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction)))
        return false;
      SmallPtrSet<const Value *, 16> seen;
      if (const Value *address = getLoadStorePointerOperand(&instruction);
          address && !variesGently(address, uniformity, seen))
        return false;
    }
  return true;
}

} // namespace

Uniformity uniformityOf(const Step &step) {
  return Uniformity(*step.function, {step.param(Rank), step.param(LocalId), step.param(LocalId + 1),
                                     step.param(LocalId + 2)});
}

void cutUniformLoops(const Step &step) {
  const DominatorTree tree(*step.function);
  const LoopInfo loops(tree);
  if (loops.empty() || !collect<AllocaInst>(*step.function).empty())
    return;
  const Uniformity uniformity = uniformityOf(step);
  for (const Loop *loop : loops.getLoopsInPreorder())
    if (gainsFromCut(*loop, uniformity)) {
      IRBuilder<> builder(loop->getLoopLatch()->getTerminator());
      callBuiltin(builder, Builtin::Barrier);
    }
}

} // namespace kiln::host
