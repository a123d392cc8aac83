#include "codegen/ir.hpp"
#include "codegen/llvm_passes.hpp"
#include "codegen/prepare/prepare.hpp"

#include <cmath>

namespace kiln {
using namespace llvm;
namespace {

bool usesLongDouble(const Function &function) {
  return any_of(instructions(function), [](const Instruction &instruction) {
    return involves(instruction, [](Type *type) { return type->isX86_FP80Ty(); });
  });
}

/// LLVM folds no math function in this type. The compiler runs on the host, so its own type is the same.
void foldLogarithms(Function &function) {
  constexpr unsigned bytes = 10;
  for (IntrinsicInst *call : collect<IntrinsicInst>(function)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    if ((id != Intrinsic::log && id != Intrinsic::log2) || !call->getType()->isX86_FP80Ty())
      continue;
    const auto *operand = dyn_cast<ConstantFP>(call->getArgOperand(0));
    if (!operand)
      continue;
    APInt bits = operand->getValueAPF().bitcastToAPInt();
    long double value = 0;
    StoreIntToMemory(bits, reinterpret_cast<uint8_t *>(&value), bytes);
    value = id == Intrinsic::log ? std::log(value) : std::log2(value);
    LoadIntFromMemory(bits, reinterpret_cast<const uint8_t *>(&value), bytes);
    replaceAndErase(*call, ConstantFP::get(call->getType(), APFloat(APFloat::x87DoubleExtended(), bits)));
  }
}

} // namespace

Error foldLongDouble(Unit &unit) {
  Function &entry = generalEntry(unit.module);
  if (!usesLongDouble(entry))
    return Error::success();
  foldLogarithms(entry);
  FunctionPipeline(unit, "sccp,instsimplify,simplifycfg<no-speculate-blocks>,adce").run(entry);
  if (usesLongDouble(entry))
    FunctionPipeline(
        unit, "loop(loop-rotate,loop-unroll-full),sccp,instsimplify,simplifycfg<no-speculate-blocks>,adce")
        .run(entry);
  return Error::success();
}

} // namespace kiln
