#include "codegen/base/ir.hpp"
#include "codegen/lower/lower.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace kiln {
using namespace llvm;
namespace {

Type *bitsType(const Value &value, const Instruction &access) {
  return IntegerType::get(value.getContext(), access.getDataLayout().getTypeSizeInBits(value.getType()));
}

void expandToLoop(AtomicRMWInst &atomic) {
  BasicBlock *before = atomic.getParent();
  BasicBlock *after = before->splitBasicBlock(&atomic);
  BasicBlock *loop = BasicBlock::Create(atomic.getContext(), "retry", before->getParent(), after);
  before->getTerminator()->setSuccessor(0, loop);

  Type *bits = bitsType(atomic, atomic);
  IRBuilder<> builder(before->getTerminator());
  LoadInst *initial = builder.CreateAlignedLoad(bits, atomic.getPointerOperand(), atomic.getAlign());
  initial->setAtomic(AtomicOrdering::Monotonic, atomic.getSyncScopeID());

  builder.SetInsertPoint(loop);
  PHINode *expected = builder.CreatePHI(bits, 2);
  Value *old = builder.CreateBitOrPointerCast(expected, atomic.getType());
  Value *wanted = buildAtomicRMWValue(atomic.getOperation(), builder, old, atomic.getValOperand());
  Value *exchange = builder.CreateAtomicCmpXchg(
      atomic.getPointerOperand(), expected, builder.CreateBitOrPointerCast(wanted, bits), atomic.getAlign(),
      AtomicOrdering::Monotonic, AtomicOrdering::Monotonic, atomic.getSyncScopeID());
  expected->addIncoming(initial, before);
  expected->addIncoming(builder.CreateExtractValue(exchange, 0), loop);
  builder.CreateCondBr(builder.CreateExtractValue(exchange, 1), after, loop);
  replaceAndErase(atomic, old);
}

/// Makes a load, store or exchange work on an integer of the same size.
void accessAsInteger(Instruction &atomic) {
  if (!isa<LoadInst>(atomic)) {
    Use &value = atomic.getOperandUse(isa<StoreInst>(atomic) ? 0 : 1);
    value.set(IRBuilder<>(&atomic).CreateBitOrPointerCast(value, bitsType(*value, atomic)));
  }
  if (isa<StoreInst>(atomic) || atomic.getType()->isIntegerTy())
    return;
  IRBuilder<> builder(&atomic);
  Instruction *copy = builder.Insert(atomic.clone());
  copy->mutateType(bitsType(atomic, atomic));
  replaceAndErase(atomic, builder.CreateBitOrPointerCast(copy, atomic.getType()));
}

bool isNativeUpdate(const Unit &unit, const AtomicRMWInst &update, FloatAdd native) {
  if (!update.isFloatingPointOperation())
    return update.getOperation() != AtomicRMWInst::Nand;
  if (update.getOperation() != AtomicRMWInst::FAdd || native == FloatAdd::None)
    return false;
  return update.getType()->isFloatTy() ||
         (native == FloatAdd::All && unit.traits.fp64 == detail::Fp64Use::Native);
}

/// No other item sees private memory, and devices have no atomics for it.
void makePlain(Instruction &atomic) {
  if (auto *update = dyn_cast<AtomicRMWInst>(&atomic))
    lowerAtomicRMWInst(update);
  else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&atomic))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto *load = dyn_cast<LoadInst>(&atomic))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(atomic).setAtomic(AtomicOrdering::NotAtomic);
}

} // namespace

Error expandAtomics(Unit &unit, FloatAdd native) {
  for (Instruction *atomic : collect(unit.module)) {
    if (!atomic->isAtomic())
      continue;
    if (isa<AllocaInst>(getUnderlyingObject(atomic->getOperand(*addressOperand(*atomic)), 0))) {
      makePlain(*atomic);
      continue;
    }
    if (isa<AtomicCmpXchgInst>(atomic))
      continue;
    auto *update = dyn_cast<AtomicRMWInst>(atomic);
    if (!update || update->getOperation() == AtomicRMWInst::Xchg) {
      accessAsInteger(*atomic);
      continue;
    }
    if (update->getOperation() == AtomicRMWInst::FSub) {
      update->setOperation(AtomicRMWInst::FAdd);
      update->setOperand(1, IRBuilder<>(update).CreateFNeg(update->getValOperand()));
    }
    if (!isNativeUpdate(unit, *update, native))
      expandToLoop(*update);
  }
  return Error::success();
}

} // namespace kiln
