#include "codegen/base/floats_as_bits.hpp"
#include "codegen/legalize/legalize.hpp"

namespace kiln {
using namespace llvm;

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
