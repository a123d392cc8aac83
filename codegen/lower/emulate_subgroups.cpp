// Subgroup operations through local memory: each item posts a word, and reads its lanes' between two waits.
#include "codegen/base/llvm_version/llvm.hpp"
#include "codegen/lower/lower.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kiln {
using namespace llvm;
namespace {

Value *collectBits(IRBuilder<> &builder, function_ref<Value *(Value *lane)> wordOf) {
  Instruction *rest = &*builder.GetInsertPoint();
  BasicBlock *before = rest->getParent();
  const auto [body, lane] =
      SplitBlockAndInsertSimpleForLoop(callBuiltin(builder, Builtin::SubgroupSize), compat::position(rest));
  builder.SetInsertPoint(body);
  PHINode *earlier = builder.CreatePHI(builder.getInt64Ty(), 2);
  Value *bit = builder.CreateZExt(wordOf(lane), earlier->getType());
  Value *bits = builder.CreateOr(earlier, builder.CreateShl(bit, builder.CreateZExt(lane, bit->getType())));
  earlier->addIncoming(builder.getInt64(0), before);
  earlier->addIncoming(bits, body->getParent());
  builder.SetInsertPoint(rest);
  return bits;
}

} // namespace

unsigned emulatedSubgroupWidth(const Traits &traits) {
  // Most code that does not ask for a size was written with a GPU's in mind.
  constexpr unsigned usual = 32;
  return traits.subgroupSize != 0 ? traits.subgroupSize : usual;
}

Error emulateSubgroups(Unit &unit) {
  if (unit.target.device.allows(Feature::NativeBarriers))
    return Error::success();
  const unsigned width = emulatedSubgroupWidth(unit.traits);
  const auto [x, y, z] = unit.traits.groupSize;
  Type *word = Type::getInt32Ty(unit.module.getContext());
  GlobalVariable *posted = nullptr;
  lowerBuiltins(
      generalEntry(unit.module), [&](IRBuilder<> &builder, Builtin builtin, CallInst &call) -> Value * {
        if (builtin != Builtin::SubgroupShuffle && builtin != Builtin::SubgroupBallot)
          return nullptr;
        const uint64_t items = x != 0 ? x * y * z : detail::largestGroupWithoutBarriers;
        if (!posted)
          posted = &addLocalVariable(unit.module, ArrayType::get(word, alignTo(items, width)), "posted");
        Value *rank = rankInGroup(builder);
        const auto wordOf = [&](Value *lane) {
          Value *other =
              builder.CreateOr(builder.CreateAnd(lane, width - 1), builder.CreateAnd(rank, ~(width - 1)));
          return builder.CreateLoad(word, builder.CreateInBoundsGEP(word, posted, other));
        };
        builder.CreateStore(builder.CreateZExt(call.getArgOperand(0), word),
                            builder.CreateInBoundsGEP(word, posted, rank));
        callBuiltin(builder, Builtin::SubgroupBarrier);
        Value *result = builtin == Builtin::SubgroupShuffle ? wordOf(call.getArgOperand(1))
                                                            : collectBits(builder, wordOf);
        callBuiltin(builder, Builtin::SubgroupBarrier);
        return result;
      });
  unit.variant.requirements.features.remove(Feature::Subgroups);
  unit.variant.requirements.subgroupSize = 0;
  return lowerSubgroupIds(unit, width);
}

} // namespace kiln
