#include "codegen/base/ir.hpp"
#include "codegen/legalize/legalize.hpp"

namespace kiln {
using namespace llvm;
namespace {

bool isBoolean(const Value *value) { return value->getType()->isIntegerTy(1); }

/// Null for an instruction that stays.
Value *withoutBooleanArithmetic(IRBuilder<> &builder, Instruction &instruction) {
  const auto number = [&](Value *flag, Type *type, int64_t ifSet) {
    return builder.CreateSelect(flag,
                                type->isIntegerTy() ? ConstantInt::getSigned(type, ifSet)
                                                    : ConstantFP::get(type, static_cast<double>(ifSet)),
                                Constant::getNullValue(type));
  };
  const auto lowBit = [&](Value *value) { return builder.CreateIsNotNull(builder.CreateAnd(value, 1)); };
  Value *first = instruction.getNumOperands() > 0 ? instruction.getOperand(0) : nullptr;

  if (auto *load = dyn_cast<LoadInst>(&instruction); load && isBoolean(load))
    return lowBit(
        builder.CreateAlignedLoad(builder.getInt8Ty(), first, load->getAlign(), load->isVolatile()));
  if (isa<StoreInst>(instruction) && isBoolean(first))
    instruction.setOperand(0, number(first, builder.getInt8Ty(), 1));
  if (auto *conversion = dyn_cast<CastInst>(&instruction)) {
    if (isBoolean(first))
      return number(first, conversion->getType(), isa<SExtInst, SIToFPInst>(conversion) ? -1 : 1);
    if (isBoolean(conversion))
      return lowBit(isa<TruncInst>(conversion)
                        ? first
                        : builder.CreateCast(conversion->getOpcode(), first, builder.getInt32Ty()));
  }
  if (auto *comparison = dyn_cast<ICmpInst>(&instruction); comparison && isBoolean(first))
    for (Use &operand : comparison->operands())
      operand.set(number(operand, builder.getInt32Ty(), comparison->isSigned() ? -1 : 1));
  if (isa<BinaryOperator>(instruction) && isBoolean(first) && !instruction.isBitwiseLogicOp())
    switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
      return builder.CreateXor(first, instruction.getOperand(1));
    case Instruction::Mul:
      return builder.CreateAnd(first, instruction.getOperand(1));
    case Instruction::URem:
    case Instruction::SRem:
      return builder.getFalse();
    default: // The only valid divisor is 1, and the only valid shift is by 0.
      return first;
    }
  return nullptr;
}

} // namespace

Error legalizeBooleans(Unit &unit) {
  for (Instruction *instruction : collect(unit.module)) {
    IRBuilder<> builder(instruction);
    if (Value *replacement = withoutBooleanArithmetic(builder, *instruction))
      replaceAndErase(*instruction, replacement);
  }
  return Error::success();
}

} // namespace kiln
