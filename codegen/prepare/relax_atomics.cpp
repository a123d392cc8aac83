#include "codegen/base/ir.hpp"
#include "codegen/prepare/prepare.hpp"

namespace kiln {
using namespace llvm;
namespace {

/// Makes the instruction relaxed, and returns the order that it had.
AtomicOrdering relax(Instruction &atomic, SyncScope::ID scope) {
  constexpr AtomicOrdering relaxed = AtomicOrdering::Monotonic;
  setSyncScope(atomic, scope);
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&atomic)) {
    const AtomicOrdering order = exchange->getMergedOrdering();
    exchange->setSuccessOrdering(relaxed);
    exchange->setFailureOrdering(relaxed);
    exchange->setWeak(false);
    return order;
  }
  const auto swapOrder = [&](auto &access) {
    const AtomicOrdering order = access.getOrdering();
    access.setOrdering(relaxed);
    return order;
  };
  if (auto *load = dyn_cast<LoadInst>(&atomic))
    return swapOrder(*load);
  if (auto *store = dyn_cast<StoreInst>(&atomic))
    return swapOrder(*store);
  return swapOrder(cast<AtomicRMWInst>(atomic));
}

void fenceBefore(Instruction &place, AtomicOrdering order, Scope scope) {
  IRBuilder<> builder(&place);
  callBuiltin(builder, Builtin::Fence,
              {builder.getInt32(static_cast<unsigned>(toCABI(order))),
               builder.getInt32(static_cast<unsigned>(scope))});
}

/// The widest scope serves where the scope is not a constant.
Scope scopeIn(const Value *operand) {
  const auto *constant = dyn_cast<ConstantInt>(operand);
  return constant && constant->equalsInt(static_cast<unsigned>(Scope::Group)) ? Scope::Group : Scope::Device;
}

/// Gives a fence constant operands, or drops it if it orders nothing.
void settleFence(CallInst &fence) {
  const auto *order = dyn_cast<ConstantInt>(fence.getArgOperand(0));
  if (!order || !order->isZero())
    fenceBefore(fence,
                order && !order->equalsInt(static_cast<unsigned>(AtomicOrderingCABI::seq_cst))
                    ? AtomicOrdering::AcquireRelease
                    : AtomicOrdering::SequentiallyConsistent,
                scopeIn(fence.getArgOperand(1)));
  fence.eraseFromParent();
}

} // namespace

Error relaxAtomics(Unit &unit) {
  Function &entry = generalEntry(unit.module);
  const SyncScope::ID groupScope = entry.getContext().getOrInsertSyncScopeID(groupScopeName);
  for (Instruction *instruction : collect(entry)) {
    if (builtinOf(instruction) == Builtin::Fence) {
      settleFence(cast<CallInst>(*instruction));
    } else if (auto *fence = dyn_cast<FenceInst>(instruction)) {
      fenceBefore(*fence, AtomicOrdering::SequentiallyConsistent,
                  fence->getSyncScopeID() == SyncScope::SingleThread ? Scope::Group : Scope::Device);
      fence->eraseFromParent();
    } else if (const std::optional<unsigned> operand = addressOperand(*instruction);
               operand && instruction->isAtomic()) {
      const Value *address = instruction->getOperand(*operand);
      const Scope scope = builtinOf(address) == Builtin::Scoped
                              ? scopeIn(cast<CallInst>(address)->getArgOperand(1))
                              : Scope::Device;
      const AtomicOrdering order =
          relax(*instruction, scope == Scope::Group ? groupScope : SyncScope::System);
      const AtomicOrdering fenced =
          order == AtomicOrdering::SequentiallyConsistent ? order : AtomicOrdering::AcquireRelease;
      if (isReleaseOrStronger(order))
        fenceBefore(*instruction, fenced, scope);
      // The fence before each sequentially consistent access is the one that gives them their single order.
      if (isAcquireOrStronger(order))
        fenceBefore(*instruction->getNextNode(), AtomicOrdering::AcquireRelease, scope);
    }
  }
  lowerBuiltins(entry, [](IRBuilder<> &, Builtin builtin, CallInst &call) {
    return builtin == Builtin::Scoped ? call.getArgOperand(0) : nullptr;
  });
  return Error::success();
}

} // namespace kiln
