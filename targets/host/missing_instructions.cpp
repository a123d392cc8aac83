// A host binary asks nothing of the program but the C library's memory functions.
#include "codegen/base/device_library.hpp"
#include "targets/host/host.hpp"

#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace kiln::host {
using namespace llvm;
namespace {

Value *callReplacement(IntrinsicInst &call) {
  IRBuilder<> builder(&call);
  const bool isDouble = call.getType()->isDoubleTy();
  const bool isSoft = isDouble && call.getIntrinsicID() == Intrinsic::fma;
  Type *real = isDouble ? call.getType() : builder.getFloatTy();
  Type *passed = isSoft ? builder.getInt64Ty() : real;
  SmallVector<Value *> arguments;
  for (Value *argument : call.args())
    arguments.push_back(builder.CreateBitCast(builder.CreateFPExt(argument, real), passed));
  const StringRef name = Intrinsic::getBaseName(call.getIntrinsicID()).split('.').second;
  Value *result =
      callNamed(builder, (isDouble ? "__kiln_f64_" : "__kiln_float_") + name, passed, arguments, true);
  return builder.CreateFPTrunc(builder.CreateBitCast(result, real), call.getType());
}

void expandInPlace(BinaryOperator &division) {
  const auto *lanes = dyn_cast<FixedVectorType>(division.getType());
  if (!lanes) {
    const bool divides = is_contained({Instruction::UDiv, Instruction::SDiv}, division.getOpcode());
    (divides ? expandDivision : expandRemainder)(&division);
    return;
  }
  Value *result = PoisonValue::get(division.getType());
  for (unsigned lane = 0; lane < lanes->getNumElements(); ++lane) {
    IRBuilder<> builder(&division);
    BinaryOperator *one = builder.Insert(BinaryOperator::Create(
        division.getOpcode(), builder.CreateExtractElement(division.getOperand(0), lane),
        builder.CreateExtractElement(division.getOperand(1), lane)));
    result = builder.CreateInsertElement(result, one, lane);
    expandInPlace(*one);
  }
  replaceAndErase(division, result);
}

} // namespace

Error replaceNewerInstructions(Unit &unit) {
  for (IntrinsicInst *call : collect<IntrinsicInst>(unit.module))
    if (is_contained({Intrinsic::fma, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc, Intrinsic::rint},
                     call->getIntrinsicID()))
      replaceAndErase(*call, callReplacement(*call));
  if (Error error = linkLibrary(unit.module, pathOf(DeviceLibrary::Host)))
    return error;
  if (Error error = linkLibrary(unit.module, pathOf(DeviceLibrary::SoftFloat)))
    return error;
  // It is long, and the math functions call it dozens of times.
  if (Function *fma = unit.module.getFunction("__kiln_f64_fma")) {
    fma->removeFnAttr(Attribute::AlwaysInline);
    fma->addFnAttr(Attribute::NoInline);
  }
  return inlineLibraryCalls(unit);
}

Error supplyRuntimeCalls(Unit &unit) {
  bool hasHalves = false;
  for (Instruction *instruction : collect(unit.module)) {
    hasHalves |= involves(*instruction, [](Type *type) { return type->isHalfTy(); });
    if (!instruction->isIntDivRem() || instruction->getType()->getScalarSizeInBits() <= 64)
      continue;
    expandInPlace(cast<BinaryOperator>(*instruction));
  }
  if (!hasHalves)
    return Error::success();
  IRBuilder<> types(unit.module.getContext());
  const auto need = [&](StringRef name, Type *result, Type *argument) {
    appendToCompilerUsed(unit.module,
                         cast<Function>(unit.module.getOrInsertFunction(name, result, argument).getCallee()));
  };
  need("__extendhfsf2", types.getFloatTy(), types.getHalfTy());
  need("__truncsfhf2", types.getHalfTy(), types.getFloatTy());
  need("__truncdfhf2", types.getHalfTy(), types.getDoubleTy());
  return linkLibrary(unit.module, pathOf(DeviceLibrary::Host));
}

} // namespace kiln::host
