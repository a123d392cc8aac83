#include "codegen/base/ir.hpp"
#include "codegen/prepare/prepare.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace kiln {
using namespace llvm;

Error hoistLocalVariables(Unit &unit) {
  for (IntrinsicInst *call : collect<IntrinsicInst>(unit.module)) {
    StringRef annotation;
    if (call->getIntrinsicID() != Intrinsic::var_annotation ||
        !getConstantStringInfo(call->getArgOperand(1), annotation) || annotation != localAttribute)
      continue;
    auto *slot = dyn_cast<AllocaInst>(call->getArgOperand(0));
    if (!slot)
      return unexpected(*call, "hoist-local-variables");

    GlobalVariable *variable = &addLocalVariable(unit.module, slot->getAllocatedType(), "local");
    variable->setAlignment(slot->getAlign());
    const DILocation *place = call->getDebugLoc();
    variable->addAttribute(
        localAttribute,
        place ? (Twine(place->getLine()) + ":" + Twine(place->getColumn()) + ":" + place->getFilename()).str()
              : "");
    slot->replaceAllUsesWith(variable);
  }
  for (IntrinsicInst *call : collect<IntrinsicInst>(unit.module))
    if (call->isLifetimeStartOrEnd() && isa<GlobalVariable>(call->getArgOperand(call->arg_size() - 1)))
      call->eraseFromParent();
  return Error::success();
}

} // namespace kiln
