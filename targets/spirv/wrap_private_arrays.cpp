#include "codegen/ir.hpp"
#include "targets/spirv/kernel.hpp"

namespace kiln {
using namespace llvm;

// Intel's CPU runtime (2025.3) runs items in vector lanes and interleaves their arrays of scalars element by
// element. It then miscomputes any access or offset in units other than the element. It leaves structs as
// they are. The second member keeps its optimizer from unwrapping the first.
Error wrapPrivateArrays(Unit &unit) {
  for (Function *function : definitions(unit.module))
    for (AllocaInst *slot : collect<AllocaInst>(*function))
      slot->setAllocatedType(StructType::get(slot->getAllocatedType(), Type::getInt8Ty(slot->getContext())));
  return Error::success();
}

} // namespace kiln
