#include "codegen/base/huge_switch.hpp"
#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_passes.hpp"
#include "codegen/prepare/prepare.hpp"

#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln {
using namespace llvm;
namespace {

// Nothing here moves an instruction or changes its kind, so that each keeps its line for diagnostics.
constexpr StringLiteral helperCleanUp = "sroa,instsimplify,simplifycfg<no-speculate-blocks>";
constexpr StringLiteral kernelCleanUp = "lower-expect,sroa,early-cse<memssa>,sccp,instsimplify,"
                                        "simplifycfg<no-speculate-blocks>,sroa,early-cse,adce";
constexpr StringLiteral hugeCleanUp = "lower-expect,sroa,early-cse<memssa>,sccp,instsimplify,sroa,sccp,adce";

/// std::sort stops partitioning at twice the logarithm of its length.
constexpr unsigned introsortDepth = 128;

/// Well above real kernels. Nested calls multiply, so a small source can ask for any amount of memory.
constexpr unsigned largestKernel = 1'000'000;

/// Inlines from the leaves up, so that each function is cleaned once however often it is called.
class Inliner {
public:
  explicit Inliner(Unit &unit)
      : unit(unit), cleanHelper(unit, helperCleanUp, CLibrary::Present),
        cleanKernel(unit, kernelCleanUp, CLibrary::Present) {}

  Error run(Function &entry) {
    if (Error error = flatten(entry))
      return error;
    clean(entry, cleanKernel);
    // An indirect call may resolve only once its target's call has been inlined and cleaned.
    for (unsigned round = 0; round < 64; ++round) {
      const bool resolved = resolveIndirectCalls(entry, false);
      Expected<bool> changed = inlineCalls(entry);
      if (!changed)
        return changed.takeError();
      // Inlining may yet show what a variable holds, so this comes last.
      if (!*changed && !resolved && !resolveIndirectCalls(entry, true))
        break;
      clean(entry, cleanKernel);
    }
    // What __builtin_constant_p could not prove by now is not constant.
    if (any_of(unit.module, [](const Function &function) {
          return function.getIntrinsicID() == Intrinsic::is_constant ||
                 function.getIntrinsicID() == Intrinsic::objectsize;
        })) {
      FunctionPipeline(unit, "lower-constant-intrinsics").run(entry);
      clean(entry, cleanKernel);
    }
    return Error::success();
  }

private:
  void clean(Function &function, FunctionPipeline &usual) {
    if (!hasHugeSwitch(function))
      return usual.run(function);
    FunctionPipeline(unit, hugeCleanUp, CLibrary::Present).run(function);
    removeUnreachableBlocks(function);
  }

  Error flatten(Function &function) {
    if (!visited.insert(&function).second)
      return Error::success();
    active.insert(&function);
    if (Error error = inlineCalls(function).takeError())
      return error;
    if (!isEntry(function))
      clean(function, cleanHelper);
    if (function.getName().starts_with("_ZSt16__introsort_loop")) {
      replaceRecursionWithStack(function, introsortDepth);
      recursive.erase(&function);
    }
    active.erase(&function);
    return Error::success();
  }

  Expected<bool> inlineCalls(Function &function) {
    bool changed = false;
    size_t size = function.getInstructionCount();
    for (CallInst *call : collect<CallInst>(function)) {
      Function *callee = call->getCalledFunction();
      if (!callee || callee->isDeclaration())
        continue;
      if (active.contains(callee)) {
        recursive.insert(callee);
        continue;
      }
      // One level of a recursive function is inlined, which shows where it calls itself.
      if (recursive.contains(callee) && !active.contains(&function))
        continue;
      if (Error error = flatten(*callee))
        return error;
      size += callee->getInstructionCount();
      if (size > largestKernel)
        return inputError(
            Diagnostic(unit.source.location,
                       "kernel '" + unit.name() + "' has more than " + std::to_string(largestKernel) +
                           " instructions once its calls are inlined; call helpers from loops"));
      InlineFunctionInfo info;
      const bool readsEllipsis = callee->isVarArg() && any_of(instructions(*callee), IsaPred<VAStartInst>);
      changed |= !readsEllipsis && InlineFunction(*call, info).isSuccess();
    }
    return changed;
  }

  Unit &unit;
  FunctionPipeline cleanHelper;
  FunctionPipeline cleanKernel;
  SmallPtrSet<const Function *, 32> visited;
  SmallPtrSet<const Function *, 16> active;
  SmallPtrSet<const Function *, 4> recursive;
};

} // namespace

Error inlineEverything(Unit &unit) {
  if (Error error = Inliner(unit).run(generalEntry(unit.module)))
    return error;
  return removeDeadGlobals(unit);
}

} // namespace kiln
