#include "codegen/base/ir.hpp"
#include "codegen/legalize/legalize.hpp"

namespace kiln {
using namespace llvm;
namespace {

bool isOnlyAccessed(const Value &pointer) {
  return all_of(pointer.uses(), [](const Use &use) {
    const auto &user = cast<Instruction>(*use.getUser());
    return isa<GetElementPtrInst>(user) ? isOnlyAccessed(user) : addressOperand(user) == use.getOperandNo();
  });
}

} // namespace

AllocaInst *poolPrivateMemory(Function &function) {
  SmallVector<AllocaInst *> slots = collect<AllocaInst>(function);
  erase_if(slots, [](const AllocaInst *slot) { return isOnlyAccessed(*slot); });
  if (slots.empty())
    return nullptr;

  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  AllocaInst *pool = builder.CreateAlloca(builder.getInt32Ty(), nullptr, "pool");
  uint64_t end = 0;
  for (AllocaInst *slot : slots) {
    end = alignTo(end, slot->getAlign());
    pool->setAlignment(std::max(pool->getAlign(), slot->getAlign()));
    builder.SetInsertPoint(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *start = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pool, end);
    end += *slot->getAllocationSize(function.getDataLayout());
    replaceAndErase(*slot, start);
  }
  pool->setAllocatedType(ArrayType::get(builder.getInt32Ty(), divideCeil(end, sizeof(uint32_t))));
  return pool;
}

} // namespace kiln
