#include "codegen/prepare/prepare.hpp"

#include "codegen/base/device_library.hpp"
#include "codegen/base/llvm_passes.hpp"

namespace kiln {

llvm::Error prepare(Unit &unit) {
  const auto linkBuiltins = [](Unit &unit) {
    return linkLibrary(unit.module, pathOf(DeviceLibrary::Builtins));
  };
  const Pass passes[] = {
      {"mark-failures", markFailures},
      {"hoist-local-variables", hoistLocalVariables},
      {"drop-host-details", dropHostDetails},
      {"link-builtins", linkBuiltins},
      {"settle-constants", settleConstants},
      {"inline-everything", inlineEverything},
      {"expand-vector-builtins", expandVectorBuiltins},
      {"fold-constant-math", foldConstantMath},
      {"refuse-host-only-code", refuseHostOnlyCode},
      {"refuse-huge-variables", refuseHugeVariables},
      {"number-functions", numberFunctions},
      {"name-math-calls", nameMathCalls},
      {"link-builtins", linkBuiltins},
      {"inline-library-calls", inlineLibraryCalls},
      {"relax-atomics", relaxAtomics},
      {"lower-messages", lowerMessages},
      {"remove-dead-globals", removeDeadGlobals},
  };
  return runPasses(unit, passes);
}

} // namespace kiln
