#include "codegen/base/ir.hpp"
#include "codegen/prepare/prepare.hpp"

namespace kiln {
using namespace llvm;
namespace {

/// A NaN wins, and -0 is less than +0.
Value *extreme(IRBuilder<> &builder, bool largest, Value *a, Value *b) {
  Value *negative =
      builder.CreateIsNeg(builder.CreateBitCast(a, builder.getIntNTy(a->getType()->getScalarSizeInBits())));
  Value *isLess = builder.CreateSelect(builder.CreateFCmpOEQ(a, b), negative, builder.CreateFCmpOLT(a, b));
  Value *ordered = largest ? builder.CreateSelect(isLess, b, a) : builder.CreateSelect(isLess, a, b);
  return builder.CreateSelect(builder.CreateFCmpUNO(a, b), ConstantFP::getQNaN(a->getType()), ordered);
}

/// One step of a reduction; null for any other intrinsic.
Value *combine(IRBuilder<> &builder, Intrinsic::ID reduction, Value *a, Value *b) {
  using namespace Intrinsic;
  static constexpr std::pair<ID, Instruction::BinaryOps> operators[] = {
      {vector_reduce_add, Instruction::Add},  {vector_reduce_mul, Instruction::Mul},
      {vector_reduce_and, Instruction::And},  {vector_reduce_or, Instruction::Or},
      {vector_reduce_xor, Instruction::Xor},  {vector_reduce_fadd, Instruction::FAdd},
      {vector_reduce_fmul, Instruction::FMul}};
  static constexpr std::pair<ID, ID> intrinsics[] = {{vector_reduce_smax, smax},
                                                     {vector_reduce_smin, smin},
                                                     {vector_reduce_umax, umax},
                                                     {vector_reduce_umin, umin},
                                                     {vector_reduce_fmax, Intrinsic::maxnum},
                                                     {vector_reduce_fmin, Intrinsic::minnum},
                                                     {vector_reduce_fmaximum, Intrinsic::maximum},
                                                     {vector_reduce_fminimum, Intrinsic::minimum}};
  for (const auto &[id, operation] : operators)
    if (id == reduction)
      return builder.CreateBinOp(operation, a, b);
  for (const auto &[id, operation] : intrinsics)
    if (id == reduction)
      return builder.CreateBinaryIntrinsic(operation, a, b);
  return nullptr;
}

Value *reduce(IRBuilder<> &builder, IntrinsicInst &call) {
  Value *vector = call.getArgOperand(call.arg_size() - 1);
  // A sum or product of floating-point numbers has a value to start from.
  const bool hasStart = call.arg_size() == 2;
  Value *result = hasStart ? call.getArgOperand(0) : builder.CreateExtractElement(vector, uint64_t{0});
  for (unsigned i = hasStart ? 0 : 1;
       result && i < cast<FixedVectorType>(vector->getType())->getNumElements(); ++i)
    result = combine(builder, call.getIntrinsicID(), result, builder.CreateExtractElement(vector, i));
  return result;
}

Value *callForEachElement(IRBuilder<> &builder, IntrinsicInst &call) {
  auto *type = cast<FixedVectorType>(call.getType());
  Value *result = PoisonValue::get(type);
  for (unsigned i = 0; i < type->getNumElements(); ++i) {
    SmallVector<Value *> arguments(call.args());
    for (Value *&argument : arguments)
      if (argument->getType()->isVectorTy())
        argument = builder.CreateExtractElement(argument, i);
    result = builder.CreateInsertElement(
        result, builder.CreateIntrinsic(type->getElementType(), call.getIntrinsicID(), arguments), i);
  }
  return result;
}

/// Null for a call that stays.
Value *withoutVectors(IRBuilder<> &builder, IntrinsicInst &call) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (Intrinsic::getBaseName(id).starts_with("llvm.vector.reduce."))
    return reduce(builder, call);
  const bool isElementwise =
      isPortable(id) || id == Intrinsic::maximum || id == Intrinsic::minimum || id == Intrinsic::canonicalize;
  return call.getType()->isVectorTy() && isElementwise ? callForEachElement(builder, call) : nullptr;
}

Value *withPlainOperations(IRBuilder<> &builder, IntrinsicInst &call) {
  switch (const Intrinsic::ID id = call.getIntrinsicID()) {
  case Intrinsic::maximum:
  case Intrinsic::minimum:
    return extreme(builder, id == Intrinsic::maximum, call.getArgOperand(0), call.getArgOperand(1));
  case Intrinsic::canonicalize: // Only the payload of a NaN could change.
    return call.getArgOperand(0);
  default:
    return nullptr;
  }
}

} // namespace

Error expandVectorBuiltins(Unit &unit) {
  for (const auto expand : {withoutVectors, withPlainOperations})
    for (IntrinsicInst *call : collect<IntrinsicInst>(generalEntry(unit.module))) {
      IRBuilder<> builder(call);
      if (isa<FPMathOperator>(call))
        builder.setFastMathFlags(call->getFastMathFlags());
      if (Value *replacement = expand(builder, *call))
        replaceAndErase(*call, replacement);
    }
  return Error::success();
}

} // namespace kiln
