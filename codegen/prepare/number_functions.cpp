#include "codegen/base/ir.hpp"
#include "codegen/prepare/prepare.hpp"

namespace kiln {
using namespace llvm;

Error numberFunctions(Unit &unit) {
  // Even numbers, because the low bit of a pointer to a member says that it is virtual.
  uint64_t number = 0;
  const auto numbered = [&](const GlobalValue &value) {
    return ConstantExpr::getIntToPtr(ConstantInt::get(Type::getInt64Ty(value.getContext()), number += 2),
                                     value.getType());
  };
  for (Function &function : unit.module)
    if (function.hasAddressTaken())
      function.replaceUsesWithIf(numbered(function), [](const Use &use) {
        const auto *call = dyn_cast<CallBase>(use.getUser());
        return !call || !call->isCallee(&use);
      });
  // Virtual tables name their class's type information, which refers to the C++ runtime.
  for (GlobalVariable &global : unit.module.globals())
    if (global.getName().starts_with("_ZTI"))
      global.replaceAllUsesWith(numbered(global));
  return Error::success();
}

} // namespace kiln
