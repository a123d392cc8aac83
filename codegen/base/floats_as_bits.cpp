#include "codegen/base/floats_as_bits.hpp"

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

} // namespace kiln
