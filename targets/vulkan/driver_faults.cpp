// Keeps shaders clear of faults in NVIDIA's driver 580. It cannot compile a product that its optimizer takes
// for an overflow check, and it miscomputes some sums of a 64-bit remainder and a constant.
#include "targets/vulkan/passes.hpp"

#include <spirv/unified1/spirv.hpp>

namespace kiln::vulkan {
using namespace llvm;
namespace {

/// Whether the value, or some of its bits, is compared.
bool isCompared(const Value &value) {
  return any_of(value.users(), [](const User *user) {
    const bool takesBits =
        isa<CastInst>(user) || is_contained({Instruction::LShr, Instruction::And}, Operator::getOpcode(user));
    return isa<ICmpInst>(user) || (takesBits && isCompared(*user));
  });
}

bool misleadsDriver(const BinaryOperator &operation) {
  const bool byConstant = isa<Constant>(operation.getOperand(1));
  if (operation.getOpcode() == Instruction::Mul)
    return !byConstant && isCompared(operation);
  // A quotient of any width may also be part of an overflow check.
  return operation.isIntDivRem() && (operation.getType()->isIntegerTy(64) || !byConstant);
}

/// No group's index reaches the number of groups, but a driver's optimizer does not know that.
Value *unknownZero(IRBuilderBase &builder, Type *type) {
  Type *word = builder.getInt32Ty();
  const FunctionCallee input =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(inputCall, word, word, word);
  Value *index = builder.CreateCall(input, {builder.getInt32(spv::BuiltInWorkgroupId), builder.getInt32(0)});
  Value *count =
      builder.CreateCall(input, {builder.getInt32(spv::BuiltInNumWorkgroups), builder.getInt32(0)});
  return builder.CreateSelect(builder.CreateICmpULT(index, count), Constant::getNullValue(type),
                              Constant::getAllOnesValue(type));
}

} // namespace

Error hideResults(Unit &unit) {
  for (Function *function : definitions(unit.module)) {
    IRBuilder<> atEntry(&*function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    DenseMap<Type *, Value *> zeros;
    for (BinaryOperator *operation : collect<BinaryOperator>(*function)) {
      if (!misleadsDriver(*operation))
        continue;
      Value *&zero = zeros[operation->getType()];
      if (!zero)
        zero = unknownZero(atEntry, operation->getType());
      Value *hidden = IRBuilder<>(operation->getNextNode()).CreateXor(operation, zero);
      operation->replaceUsesWithIf(hidden, [&](const Use &use) { return use.getUser() != hidden; });
    }
  }
  return Error::success();
}

} // namespace kiln::vulkan
