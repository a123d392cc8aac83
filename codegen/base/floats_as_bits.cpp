#include "codegen/base/floats_as_bits.hpp"

#include "codegen/legalize/legalize.hpp"

namespace kiln {
using namespace llvm;

std::optional<Rewriter::Parts> FloatsAsBits::rewrite(Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return fromBits(loadPart(*load, bits, 0));
  if (!isa<StoreInst, BitCastInst>(instruction))
    return std::nullopt;
  Value *operand = partsOf(instruction.getOperand(0)).front();
  if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
    storePart(*store, operand, 0);
    return Parts{};
  }
  return instruction.getType() == real ? fromBits(builder.CreateBitCast(operand, bits))
                                       : Parts{builder.CreateBitCast(operand, instruction.getType())};
}

Error moveUnusedFloatsAsBits(Unit &unit) {
  LLVMContext &context = unit.module.getContext();
  for (Type *real : {Type::getDoubleTy(context), Type::getHalfTy(context)}) {
    const bool computes = any_of(collect(unit.module), [&](const Instruction *instruction) {
      return !onlyMoves(*instruction) && involves(*instruction, [&](Type *type) { return type == real; });
    });
    if (!computes)
      if (Error error = FloatsAsBits(real, "move-unused-floats-as-bits").run(unit.module))
        return error;
  }
  return Error::success();
}

} // namespace kiln
