#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_version/llvm.hpp"
#include "codegen/legalize/legalize.hpp"

#include <llvm/ADT/MapVector.h>

namespace kiln {
using namespace llvm;
namespace {

void flatten(GetElementPtrInst &address) {
  const DataLayout &layout = address.getDataLayout();
  const unsigned width = layout.getIndexTypeSizeInBits(address.getType());
  compat::VariableOffsets scales;
  APInt constant(width, 0);
  address.collectOffset(layout, width, scales, constant);

  IRBuilder<> builder(&address);
  // A sum that is in bounds may have terms that are not.
  const bool inBounds = address.isInBounds() && scales.size() + (constant.isZero() ? 0 : 1) == 1;
  Value *result = address.getPointerOperand();
  const auto step = [&](Value *index, const APInt &bytes) {
    Type *unit = unitFor(address.getResultElementType(), bytes.getZExtValue(), layout);
    const APInt count = bytes.sdiv(static_cast<int64_t>(layout.getTypeAllocSize(unit).getFixedValue()));
    index = builder.CreateSExtOrTrunc(index, builder.getIntNTy(width));
    result = builder.CreateGEP(
        unit, result, count.isOne() ? index : builder.CreateMul(index, builder.getInt(count)), "", inBounds);
  };
  for (const auto &[index, scale] : scales)
    step(index, scale);
  if (!constant.isZero())
    step(builder.getIntN(width, 1), constant);
  replaceAndErase(address, result);
}

} // namespace

Error flattenAddresses(Unit &unit) {
  for (Function *function : definitions(unit.module)) {
    expandConstantExpressions(*function);
    for (GetElementPtrInst *address : collect<GetElementPtrInst>(*function))
      flatten(*address);
    for (AllocaInst *slot : collect<AllocaInst>(*function)) {
      const uint64_t count = cast<ConstantInt>(slot->getArraySize())->getZExtValue();
      slot->setAllocatedType(
          flatType(ArrayType::get(slot->getAllocatedType(), count), unit.module.getDataLayout()));
      slot->setOperand(0, ConstantInt::get(slot->getArraySize()->getType(), 1));
    }
  }
  return Error::success();
}

} // namespace kiln
