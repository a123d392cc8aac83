#include "codegen/pass_table.hpp"

#include "codegen/legalize/legalize.hpp"
#include "codegen/lower/lower.hpp"
#include "codegen/prepare/prepare.hpp"

namespace kiln {

llvm::ArrayRef<Pass> sharedPasses() {
  static constexpr Pass table[] = {
      {"add-versions",
       [](Unit &unit) { return addVersions(unit, {.wholeGroups = true, .noOverlap = true}); }},
      {"demote-doubles", demoteDoubles},
      {"drop-host-details", dropHostDetails},
      {"drop-poison", dropPoison},
      {"emulate-doubles", emulateDoubles},
      {"expand-atomics", [](Unit &unit) { return expandAtomics(unit, FloatAdd::None); }},
      {"expand-intrinsics", expandIntrinsics},
      {"expand-memory-calls", expandMemoryCalls},
      {"expand-vector-builtins", expandVectorBuiltins},
      {"expand-wide-division", expandWideDivision},
      {"flatten-addresses", flattenAddresses},
      {"fold-constant-math", foldConstantMath},
      {"hoist-local-variables", hoistLocalVariables},
      {"inline-everything", inlineEverything},
      {"lay-out-params", [](Unit &unit) { return layOutParams(unit, {.blockSize = 32}); }},
      {"legalize-booleans", legalizeBooleans},
      {"legalize-integers", legalizeIntegers},
      {"lower-ids", lowerIds},
      {"lower-messages", lowerMessages},
      {"mark-failures", markFailures},
      {"move-unused-floats-as-bits", moveUnusedFloatsAsBits},
      {"name-math-calls", nameMathCalls},
      {"number-functions", numberFunctions},
      {"optimize-for-gpu", optimizeForGpu},
      {"pack-constants", packConstants},
      {"place-local-variables", placeLocalVariables},
      {"relax-atomics", relaxAtomics},
      {"resolve-generic-pointers", [](Unit &unit) { return resolvePointers(unit, true); }},
      {"resolve-tagged-pointers", [](Unit &unit) { return resolvePointers(unit, false); }},
      {"settle-constants", settleConstants},
      {"sort-blocks", sortBlocks},
      {"split-composites", splitComposites},
      {"meet-in-rounds", meetInRounds},
  };
  return table;
}

} // namespace kiln
