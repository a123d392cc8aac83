// Drivers expect a shader's own variables to be small. NVIDIA's driver 580 builds no pipeline with 16 KiB of
// them, and lavapipe's time to build one grows faster than their size.
#include "targets/vulkan/passes.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace kiln::vulkan {
using namespace llvm;
namespace {

constexpr uint64_t mostPrivateBytes = 8 << 10;
/// What the launcher's buffer has.
constexpr uint64_t scratchAlignment = 256;

uint64_t bytesOf(const AllocaInst *slot) { return *slot->getAllocationSize(slot->getDataLayout()); }

SmallVector<AllocaInst *> excessVariables(Function &entry) {
  SmallVector<AllocaInst *> slots = collect<AllocaInst>(entry);
  stable_sort(slots, [](const AllocaInst *a, const AllocaInst *b) { return bytesOf(a) < bytesOf(b); });
  uint64_t total = 0;
  SmallVector<AllocaInst *> excess;
  for (AllocaInst *slot : slots)
    if ((total += bytesOf(slot)) > mostPrivateBytes && slot->getAlign() <= scratchAlignment)
      excess.push_back(slot);
  return excess;
}

/// A dispatch has whole rows and planes of the launch's groups, or a part of one, so this leaves no gaps.
Value *threadInDispatch(IRBuilder<> &builder, Function &entry) {
  Value *thread = builder.getInt64(0);
  for (const unsigned d : {2U, 1U, 0U})
    thread = builder.CreateAdd(builder.CreateMul(thread, findParam(entry, {ParamKind::GroupCount, 0, d})),
                               callBuiltin(builder, Builtin::DispatchGroup, d));
  for (const unsigned d : {2U, 1U, 0U})
    thread = builder.CreateAdd(builder.CreateMul(thread, callBuiltin(builder, Builtin::LocalSize, d)),
                               callBuiltin(builder, Builtin::LocalId, d));
  return thread;
}

/// Returns the bytes that they take.
uint64_t moveToScratch(Function &entry, ArrayRef<AllocaInst *> slots) {
  SmallVector<uint64_t> offsets;
  uint64_t end = 0;
  for (const AllocaInst *slot : slots) {
    offsets.push_back(alignTo(end, slot->getAlign()));
    end = offsets.back() + bytesOf(slot);
  }
  end = alignTo(end, scratchAlignment);

  // The optimizer has described the parameter as unused.
  Argument *scratch = findParam(entry, {ParamKind::Scratch});
  scratch->removeAttr(Attribute::ReadNone);
  entry.setMemoryEffects(MemoryEffects::unknown());
  for (IntrinsicInst *marker : collect<IntrinsicInst>(entry))
    if (marker->isLifetimeStartOrEnd())
      marker->eraseFromParent();

  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *own = builder.CreatePtrAdd(
      scratch, builder.CreateMul(threadInDispatch(builder, entry), builder.getInt64(end)));
  SmallVector<Value *> addresses;
  for (const uint64_t offset : offsets)
    addresses.push_back(builder.CreatePtrAdd(own, builder.getInt64(offset)));
  for (const auto &[slot, address] : zip(slots, addresses))
    replaceAndErase(*slot, address);
  return end;
}

} // namespace

Error moveLargeVariables(Unit &unit) {
  for (Function *entry : entries(unit.module))
    if (const SmallVector<AllocaInst *> slots = excessVariables(*entry); !slots.empty())
      planOf(*entry, unit).scratchBytes = moveToScratch(*entry, slots);
  return lowerShaderIds(unit);
}

} // namespace kiln::vulkan
