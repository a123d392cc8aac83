#include "codegen/analysis/usage.hpp"
#include "codegen/ir.hpp"

namespace kiln {
using namespace llvm;
namespace {

struct Effects {
  bool reads = false;
  bool writes = false;
  bool escapes = false;
};

/// Whether an address that has become an integer only ends up in a distance or a comparison.
bool staysHarmless(const PtrToIntInst &address) {
  return all_of(address.users(), [](const User *user) {
    const auto *difference = dyn_cast<SubOperator>(user);
    return isa<ICmpInst>(user) || (difference && all_of(difference->operands(), IsaPred<PtrToIntOperator>));
  });
}

/// What is done through `root` and the pointers that are computed from it.
Effects effectsThrough(const Value &root) {
  Effects effects;
  SmallVector<const Value *> work{&root};
  SmallPtrSet<const Value *, 32> seen{&root};
  while (!work.empty()) {
    for (const Use &use : work.pop_back_val()->uses()) {
      const auto &user = cast<Instruction>(*use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(user)) {
        if (seen.insert(&user).second)
          work.push_back(&user);
      } else if (addressOperand(user) == use.getOperandNo()) {
        effects.reads |= !isa<StoreInst>(user);
        effects.writes |= !isa<LoadInst>(user);
      } else if (isa<MemIntrinsic>(user)) {
        (use.getOperandNo() == 0 ? effects.writes : effects.reads) = true;
      } else if (const auto *address = dyn_cast<PtrToIntInst>(&user)) {
        effects.escapes |= !staysHarmless(*address);
      } else if (!isa<ICmpInst, AssumeInst>(user)) {
        effects.escapes = true;
        // A math function may write a result through a pointer.
        effects.writes |= isa<CallInst>(user);
      }
    }
  }
  return effects;
}

} // namespace

std::vector<detail::Access> analyzeAccess(Function &entry, unsigned count) {
  // An address that escapes may come back as any pointer whose origin is not visible.
  Effects throughUnknown;
  for (const Instruction &instruction : instructions(entry))
    if (instruction.getType()->isPointerTy() &&
        !isa<AllocaInst, GetElementPtrInst, PHINode, SelectInst, FreezeInst>(instruction) &&
        builtinOf(&instruction) != Builtin::DynamicLocal) {
      const Effects effects = effectsThrough(instruction);
      throughUnknown.reads |= effects.reads;
      throughUnknown.writes |= effects.writes;
    }

  std::vector access(count, detail::Access::Read);
  for (const Argument &parameter : entry.args()) {
    const ParamLabel label = labelOf(parameter);
    if (label.kind != ParamKind::Pointer)
      continue;
    const Effects effects = effectsThrough(parameter);
    if (effects.writes || (effects.escapes && throughUnknown.writes))
      access[label.arg] = effects.reads || (effects.escapes && throughUnknown.reads)
                              ? detail::Access::ReadWrite
                              : detail::Access::Write;
  }
  return access;
}

} // namespace kiln
