#include "codegen/base/ir.hpp"
#include "codegen/legalize/legalize.hpp"
#include "codegen/base/llvm_version/llvm.hpp"

#include <llvm/ADT/MapVector.h>

namespace kiln {
using namespace llvm;
namespace {

/// The scalar that a type is best made of: its own first one if that fits, so that drivers see through it.
/// Doubles and halves become integers, because naming them needs a feature.
Type *unitFor(Type *type, uint64_t bytes, const DataLayout &layout) {
  while ((type->isAggregateType() || type->isVectorTy()) && type->getNumContainedTypes() > 0)
    type = type->getContainedType(0);
  const uint64_t own = type->isSingleValueType() ? layout.getTypeAllocSize(type).getFixedValue() : 1;
  const uint64_t size = MinAlign(bytes, std::min<uint64_t>(own, 8));
  return type->isFloatTy() && size == own ? type : IntegerType::get(type->getContext(), size * 8);
}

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

Type *flatType(Type *type, const DataLayout &layout) {
  const uint64_t bytes = std::max<uint64_t>(layout.getTypeAllocSize(type), 1);
  Type *unit = unitFor(type, bytes, layout);
  return ArrayType::get(unit, bytes / layout.getTypeAllocSize(unit));
}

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
