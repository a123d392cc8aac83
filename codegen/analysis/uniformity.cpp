#include "codegen/analysis/uniformity.hpp"

#include "codegen/base/ir.hpp"
#include "codegen/base/llvm_version/divergence.hpp"

#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/PassInstrumentation.h>

namespace kiln {
using namespace llvm;
namespace {

using Blocks = SmallPtrSet<const BasicBlock *, 16>;

bool differsAlways(const Value *value) {
  const auto *instruction = dyn_cast<Instruction>(value);
  return instruction &&
         (isa<AllocaInst>(instruction) || instruction->isAtomic() || instruction->isVolatile());
}

bool differsInGroup(const Value *value) {
  const std::optional<Builtin> builtin = builtinOf(value);
  return builtin && infoOf(*builtin).sameIn != BuiltinInfo::Among::Group;
}

/// The blocks that can follow `start` without leaving those that `mayEnter` admits.
Blocks blocksAfter(const BasicBlock &start, function_ref<bool(const BasicBlock *)> mayEnter) {
  Blocks seen;
  SmallVector<const BasicBlock *> work(successors(&start));
  while (!work.empty())
    if (const BasicBlock *block = work.pop_back_val(); mayEnter(block) && seen.insert(block).second)
      append_range(work, successors(block));
  return seen;
}

/// The blocks between a branch on which items may part and the place where its paths meet again.
Blocks partialBlocks(Function &function, UniformityInfo &info) {
  const PostDominatorTree tree(function);
  Blocks partial;
  for (const BasicBlock &branch : function)
    if (branch.getTerminator()->getNumSuccessors() > 1 && info.hasDivergentTerminator(branch)) {
      const BasicBlock *meeting = tree.getNode(&branch)->getIDom()->getBlock();
      const Blocks under = blocksAfter(branch, [&](const BasicBlock *block) { return block != meeting; });
      partial.insert(under.begin(), under.end());
    }
  return partial;
}

bool hasBarrier(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &each) { return builtinOf(&each) == Builtin::Barrier; });
}

bool mayArriveApartIn(const Cycle &cycle, const Blocks &partial) {
  if (!cycle.isReducible())
    return any_of(cycle.blocks(), [](const BasicBlock *block) { return any_of(*block, isWait); });
  const auto turnsWithoutBarrier = [&] {
    return blocksAfter(*cycle.getHeader(),
                       [&](const BasicBlock *block) { return cycle.contains(block) && !hasBarrier(block); })
        .contains(cycle.getHeader());
  };
  const auto hasPartialBarrier = [&](const BasicBlock *block) {
    return partial.contains(block) && hasBarrier(block);
  };
  return (any_of(cycle.blocks(), hasPartialBarrier) && turnsWithoutBarrier()) ||
         any_of(cycle.children(), [&](const Cycle *inner) { return mayArriveApartIn(*inner, partial); });
}

} // namespace

Uniformity::Uniformity(Function &function) : Uniformity(function, differsInGroup) {}

Uniformity::Uniformity(Function &function, function_ref<bool(const Value *)> differs) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return CycleAnalysis(); });
  analyses.registerPass([&] {
    return TargetIRAnalysis([&](const Function &) {
      return compat::divergentMachine(function.getDataLayout(), [&](const Value *value) {
        return differs(value) || differsAlways(value);
      });
    });
  });
  UniformityInfo info = UniformityInfoAnalysis().run(function, analyses);
  const Blocks partial = partialBlocks(function, info);
  arrivesApart = any_of(analyses.getResult<CycleAnalysis>(function).toplevel_cycles(),
                        [&](const Cycle *cycle) { return mayArriveApartIn(*cycle, partial); });
  for (const BasicBlock &block : function) {
    if (block.getTerminator()->getNumSuccessors() > 1 && info.hasDivergentTerminator(block))
      diverging.insert(&block);
    if (arrivesApart || partial.contains(&block))
      continue;
    shared.insert(&block);
    for (const Value &value : block)
      if (!info.isDivergent(&value))
        shared.insert(&value);
  }
}

} // namespace kiln
