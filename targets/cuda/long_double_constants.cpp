#include "targets/cuda/long_double_constants.hpp"

#include "codegen/base/ir.hpp"

namespace kiln {
using namespace llvm;
namespace {

/// Both types have 16 bytes and are aligned to 16, so the layout stays.
Type *withIntegers(Type *type) {
  if (type->isX86_FP80Ty() || type->isFP128Ty())
    return Type::getInt128Ty(type->getContext());
  const SmallVector<Type *> parts = to_vector(map_range(type->subtypes(), withIntegers));
  if (equal(parts, type->subtypes()))
    return type;
  if (auto *record = dyn_cast<StructType>(type))
    return StructType::get(type->getContext(), parts, record->isPacked());
  return type->isArrayTy() ? ArrayType::get(parts[0], type->getArrayNumElements()) : type;
}

Constant *bitsOf(Constant *value) {
  Type *type = withIntegers(value->getType());
  if (type == value->getType())
    return value;
  if (auto *number = dyn_cast<ConstantFP>(value))
    return ConstantInt::get(type, number->getValueAPF().bitcastToAPInt().zext(128));
  if (!isa<ConstantAggregate>(value))
    return Constant::getNullValue(type);
  SmallVector<Constant *> parts;
  for (Value *part : value->operand_values())
    parts.push_back(bitsOf(cast<Constant>(part)));
  return type->isArrayTy() ? ConstantArray::get(cast<ArrayType>(type), parts)
                           : ConstantStruct::get(cast<StructType>(type), parts);
}

} // namespace

Error rewriteLongDoubleConstants(Unit &unit) {
  for (GlobalVariable &old : make_early_inc_range(unit.module.globals())) {
    if (!old.isConstant() || !old.hasInitializer() || withIntegers(old.getValueType()) == old.getValueType())
      continue;
    Constant *bits = bitsOf(old.getInitializer());
    auto *rewritten = new GlobalVariable(unit.module, bits->getType(), true, old.getLinkage(), bits, "", &old,
                                         GlobalValue::NotThreadLocal, old.getAddressSpace());
    rewritten->copyAttributesFrom(&old);
    rewritten->takeName(&old);
    old.replaceAllUsesWith(rewritten);
    old.eraseFromParent();
  }
  return Error::success();
}

} // namespace kiln
