// This follows the dominator tree, as in Norman Ramsey's "Beyond Relooper".
#include "targets/vulkan/structure.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace kiln::vulkan {
using namespace llvm;
namespace {

using Block = const BasicBlock *;

bool reachesEnd(const Statements &statements) {
  if (statements.empty())
    return true;
  const Statement &last = statements.back();
  if (last.kind == Statement::If)
    return reachesEnd(last.body) || reachesEnd(last.otherwise);
  return !is_contained({Statement::Return, Statement::Break, Statement::Continue}, last.kind);
}

/// In each member, `next` is the block that runs if control reaches the end of the statements being made.
class Structurer {
public:
  explicit Structurer(Function &function) : dominators(function), loops(dominators) {
    for (const BasicBlock &block : drop_begin(function)) {
      Block parent = dominators.getNode(&block)->getIDom()->getBlock();
      const Loop *left = nullptr;
      for (const Loop *loop = loops.getLoopFor(parent); loop && !loop->contains(&block);
           loop = loop->getParentLoop())
        left = loop;
      if (left)
        afterLoop[left->getHeader()].push_back(&block);
      else if (count_if(predecessors(&block),
                        [&](Block from) { return !dominators.dominates(&block, from); }) > 1)
        afterBranch[parent].push_back(&block);
      else
        inBranch[&block] = parent;
    }
  }

  void place(Block block, Block next, Statements &out) {
    if (!loops.isLoopHeader(block))
      return placeCode(block, next, out);
    placeBefore(afterLoop.lookup(block), next, out, [&](Block exit, Statements &into) {
      Statement &loop = into.emplace_back(Statement{.kind = Statement::Loop, .scope = ++scopeCount});
      open.push_back({loop.scope, exit, block});
      placeCode(block, block, loop.body);
      open.pop_back();
    });
  }

private:
  struct OpenScope {
    unsigned number;
    Block exit;
    Block header = nullptr;
    bool isLeftEarly = false;
  };

  /// Places what `first` makes, and then each follower, which all before it can reach with a Break.
  void placeBefore(ArrayRef<Block> followers, Block next, Statements &out,
                   function_ref<void(Block, Statements &)> first) {
    if (followers.empty())
      return first(next, out);
    Statement scope{.kind = Statement::Scope, .scope = ++scopeCount};
    open.push_back({scope.scope, followers.back()});
    placeBefore(followers.drop_back(), followers.back(), scope.body, first);
    if (open.pop_back_val().isLeftEarly)
      out.push_back(std::move(scope));
    else
      out.splice(out.end(), scope.body);
    place(followers.back(), next, out);
  }

  void placeCode(Block block, Block next, Statements &out) {
    placeBefore(afterBranch.lookup(block), next, out, [&](Block end, Statements &into) {
      into.push_back({Statement::Code, block});
      const auto *branch = dyn_cast<BranchInst>(block->getTerminator());
      if (!branch)
        into.push_back({Statement::Return, block});
      else if (branch->isUnconditional())
        placeEdge(block, branch->getSuccessor(0), end, into);
      else
        placeChoice(*branch, end, into);
    });
  }

  void placeChoice(const BranchInst &branch, Block next, Statements &out) {
    Statement &choice = out.emplace_back(Statement{Statement::If, branch.getParent()});
    placeEdge(choice.block, branch.getSuccessor(0), next, choice.body);
    placeEdge(choice.block, branch.getSuccessor(1), next, choice.otherwise);
    // What an early exit skips goes after the test, because drivers limit the depth of nesting.
    const bool bodyExits = !reachesEnd(choice.body);
    const bool otherExits = !reachesEnd(choice.otherwise);
    if (bodyExits && (!otherExits || choice.body.size() <= choice.otherwise.size()))
      out.splice(out.end(), choice.otherwise);
    else if (otherExits)
      out.splice(out.end(), choice.body);
  }

  void placeEdge(Block from, Block to, Block next, Statements &out) {
    if (!to->phis().empty())
      out.push_back({Statement::Edge, from, to});
    if (inBranch.lookup(to) == from)
      return place(to, next, out);
    if (to == next)
      return;
    for (OpenScope &scope : reverse(open))
      if (to == scope.header || to == scope.exit) {
        scope.isLeftEarly = true;
        out.push_back(
            {.kind = to == scope.header ? Statement::Continue : Statement::Break, .scope = scope.number});
        return;
      }
    report_fatal_error("an irreducible loop reached the shader writer");
  }

  DominatorTree dominators;
  LoopInfo loops;
  DenseMap<Block, SmallVector<Block, 2>> afterLoop, afterBranch;
  DenseMap<Block, Block> inBranch; ///< Blocks that stand in the one branch that leads to them.
  SmallVector<OpenScope> open;
  unsigned scopeCount = 0;
};

} // namespace

Statements structure(Function &function) {
  Statements statements;
  Structurer(function).place(&function.getEntryBlock(), nullptr, statements);
  return statements;
}

} // namespace kiln::vulkan
