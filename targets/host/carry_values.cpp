// A value crosses a cut in one of three ways. It is computed again if it follows from ids and shared values,
// which keeps addresses plain to the vectorizer; it is kept once if all items share it; or else it goes into
// an array with an element for each item.
#include "targets/host/step.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace kiln::host {
using namespace llvm;
namespace {

BasicBlock *blockOfUse(const Use &use) {
  auto *user = cast<Instruction>(use.getUser());
  return isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent();
}

class Carrier {
public:
  Carrier(Step &step, const Uniformity &uniformity, ArrayRef<BasicBlock *> resumes, unsigned capacity)
      : step(step), uniformity(uniformity), resumes(resumes.begin(), resumes.end()), capacity(capacity),
        prologue(step.function->getEntryBlock()) {}

  void run() {
    SmallVector<Instruction *> values;
    for (BasicBlock *block : ReversePostOrderTraversal(step.function))
      for (Instruction &instruction : *block)
        if (block != &prologue && !instruction.use_empty()) {
          values.push_back(&instruction);
          if (isCheap(instruction) &&
              all_of(instruction.operands(), [&](const Value *operand) { return isAtHand(operand); }))
            recomputable.insert(&instruction);
        }
    // Users come first, because computing one again makes its operands cross the cut.
    for (Instruction *value : reverse(values))
      carry(*value);
  }

private:
  static bool isCheap(const Instruction &instruction) {
    return isa<GetElementPtrInst, CastInst, ICmpInst, SelectInst, MinMaxIntrinsic>(instruction) ||
           (isa<BinaryOperator>(instruction) && instruction.getType()->isIntegerTy() &&
            !instruction.isIntDivRem());
  }

  bool isAtHand(const Value *value) const {
    const auto *instruction = dyn_cast<Instruction>(value);
    return !instruction || instruction->getParent() == &prologue || recomputable.contains(instruction) ||
           uniformity.isShared(value);
  }

  /// The cuts from which a use is reached without passing the definition or another cut.
  SmallVector<BasicBlock *> cutsBeforeUses(Instruction &value) const {
    SmallVector<BasicBlock *> found;
    SmallPtrSet<BasicBlock *, 16> seen{value.getParent()};
    SmallVector<BasicBlock *> work(map_range(value.uses(), blockOfUse));
    while (!work.empty()) {
      BasicBlock *block = work.pop_back_val();
      if (!seen.insert(block).second)
        continue;
      if (resumes.contains(block))
        found.push_back(block);
      else
        append_range(work, predecessors(block));
    }
    return found;
  }

  /// Stores the value where it is defined, and returns the address to read it from.
  Value *save(Instruction &value) {
    const DataLayout &layout = value.getDataLayout();
    const uint64_t bytes = layout.getTypeAllocSize(value.getType());
    IRBuilder<> builder(prologue.getTerminator());
    Value *to = nullptr;
    Value *from = nullptr;
    if (uniformity.isShared(&value) && bytes <= sharedFieldBytes) {
      const uint64_t offset = step.shared.size() * sharedFieldBytes;
      step.shared.push_back(value.getType());
      to = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step.param(SharedOut), offset);
      from = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step.param(SharedIn), offset);
    } else {
      const uint64_t offset = step.reserve(bytes * capacity, layout.getABITypeAlign(value.getType()));
      Value *array = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step.param(Scratch), offset);
      to = from = builder.CreateInBoundsGEP(storedType(value), array, step.param(Rank));
    }
    builder.SetInsertPoint(*value.getInsertionPointAfterDef());
    builder.CreateStore(builder.CreateZExt(&value, storedType(value)), to);
    return from;
  }

  /// The vectorizer takes no array of bits.
  Type *storedType(const Instruction &value) const {
    const bool widens = value.getType()->isIntegerTy(1) && !uniformity.isShared(&value);
    return widens ? Type::getInt8Ty(value.getContext()) : value.getType();
  }

  void carry(Instruction &value) {
    const SmallVector<BasicBlock *> cuts = cutsBeforeUses(value);
    if (cuts.empty())
      return;
    const SmallVector<Use *> uses(make_pointer_range(value.uses()));
    Value *address = recomputable.contains(&value) ? nullptr : save(value);
    SSAUpdater updater;
    updater.Initialize(value.getType(), value.getName());
    updater.AddAvailableValue(value.getParent(), &value);
    for (BasicBlock *cut : cuts) {
      IRBuilder<> builder(cut, cut->begin());
      builder.SetCurrentDebugLocation({});
      updater.AddAvailableValue(
          cut, address ? builder.CreateTrunc(builder.CreateLoad(storedType(value), address), value.getType())
                       : builder.Insert(value.clone()));
    }
    for (Use *use : uses)
      updater.RewriteUseAfterInsertions(*use);
  }

  Step &step;
  const Uniformity &uniformity;
  const SmallPtrSet<BasicBlock *, 8> resumes;
  const unsigned capacity;
  BasicBlock &prologue;
  SmallPtrSet<const Instruction *, 32> recomputable;
};

} // namespace

void carryValues(Step &step, const Uniformity &uniformity, ArrayRef<BasicBlock *> resumes,
                 unsigned capacity) {
  Carrier(step, uniformity, resumes, capacity).run();
}

} // namespace kiln::host
