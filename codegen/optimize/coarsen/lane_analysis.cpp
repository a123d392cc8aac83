#include "codegen/optimize/coarsen/coarsen.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/PostDominators.h>

namespace kiln {
using namespace llvm;
namespace {

/// Sends every way out through one new block.
void joinExits(Function &body) {
  BasicBlock *exit = BasicBlock::Create(body.getContext(), "exit", &body);
  for (BasicBlock &block : body)
    if (&block != exit && succ_empty(&block)) {
      block.getTerminator()->eraseFromParent();
      BranchInst::Create(exit, &block);
    }
  ReturnInst::Create(body.getContext(), exit);
}

SmallPtrSet<const BasicBlock *, 16> blocksInCycles(Function &body) {
  SmallPtrSet<const BasicBlock *, 16> blocks;
  for (auto component = scc_begin(&body); !component.isAtEnd(); ++component)
    if (component.hasCycle())
      blocks.insert(component->begin(), component->end());
  return blocks;
}

} // namespace

std::optional<LaneAnalysis> LaneAnalysis::of(Function &body, Argument &item) {
  joinExits(body);
  const PostDominatorTree after(body);
  if (after.root_size() != 1)
    return std::nullopt;

  // Each block that every lane passes exactly once becomes a segment. Its phis go to the segment before it,
  // and its branch to the one after.
  const SmallPtrSet<const BasicBlock *, 16> cyclic = blocksInCycles(body);
  SmallVector<BasicBlock *> spine;
  for (const DomTreeNode *node = after.getNode(&body.getEntryBlock()); node->getBlock();
       node = node->getIDom())
    if (!cyclic.contains(node->getBlock()))
      spine.push_back(node->getBlock());
  SmallPtrSet<const BasicBlock *, 16> starts{&body.getEntryBlock()};
  for (BasicBlock *block : spine) {
    if (!block->isEntryBlock())
      block = block->splitBasicBlock(block->getFirstNonPHI());
    starts.insert(block);
    if (block->getTerminator()->getNumSuccessors() > 0)
      starts.insert(block->splitBasicBlock(block->getTerminator()));
  }

  LaneAnalysis analysis;
  const DominatorTree before(body);
  DenseMap<const BasicBlock *, size_t> segmentOf;
  for (BasicBlock *block : ReversePostOrderTraversal(&body)) {
    const size_t number = starts.contains(block) ? analysis.segments.size()
                                                 : segmentOf.at(before.getNode(block)->getIDom()->getBlock());
    segmentOf[block] = number;
    Segment &segment = starts.contains(block) ? analysis.segments.emplace_back() : analysis.segments[number];
    segment.blocks.push_back(block);
    segment.loops |= cyclic.contains(block);
  }
  // Reverse post-order may put a loop's body after the way out.
  for (Segment &segment : analysis.segments)
    std::ranges::stable_partition(segment.blocks, [&](const BasicBlock *block) {
      return !starts.contains(block->getSingleSuccessor());
    });

  analysis.uniformity = Uniformity(body, [&](const Value *value) {
    return value == &item || (isa<Instruction>(value) && cast<Instruction>(value)->mayHaveSideEffects());
  });
  analysis.item = &item;
  for (Segment &segment : analysis.segments)
    segment.diverges =
        any_of(segment.blocks, [&](const BasicBlock *block) { return analysis.uniformity.diverges(block); });
  return analysis;
}

} // namespace kiln
