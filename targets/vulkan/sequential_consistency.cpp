// Vulkan's strongest order is acquire-release. Fences become sequentially consistent if each also updates one
// word that all of them share: the updates have one order, and each fence synchronizes with those before it.
#include "targets/vulkan/passes.hpp"

namespace kiln::vulkan {
using namespace llvm;

Error orderFences(Unit &unit) {
  Function &entry = generalEntry(unit.module);
  SmallVector<CallInst *> fences = collect<CallInst>(entry);
  erase_if(fences, [](const CallInst *call) {
    return builtinOf(call) != Builtin::Fence || fenceOrder(*call) != AtomicOrdering::SequentiallyConsistent;
  });
  if (fences.empty())
    return Error::success();

  const bool spansDevice = any_of(fences, [](const CallInst *fence) { return isDeviceFence(*fence); });
  IRBuilder<> builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *word = spansDevice ? builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(),
                                                                 findParam(entry, {ParamKind::Status}),
                                                                 offsetof(detail::StatusHeader, fences))
                            : &addLocalVariable(unit.module, builder.getInt32Ty(), "fences");
  for (CallInst *fence : fences) {
    builder.SetInsertPoint(fence);
    builder.Insert(fence->clone());
    builder.CreateAtomicRMW(AtomicRMWInst::Add, word, builder.getInt32(1), Align(4),
                            AtomicOrdering::Monotonic);
  }
  return Error::success();
}

} // namespace kiln::vulkan
