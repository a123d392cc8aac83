// A function's blocks as nested statements, which is the only control flow that a shader may have.
#pragma once

#include <llvm/IR/Function.h>

#include <list>

namespace kiln::vulkan {

struct Statement;
using Statements = std::list<Statement>;

struct Statement {
  enum Kind : std::uint8_t {
    Code,     ///< `block`, without its terminator.
    Edge,     ///< Sets the phis of `target` as coming from `block`.
    If,       ///< `body` if the condition of `block`'s branch holds, and `otherwise` if not.
    Return,   ///< `block`'s terminator, which leaves the function.
    Scope,    ///< Runs `body` once.
    Loop,     ///< Runs `body` again and again.
    Break,    ///< Leaves the enclosing Scope or Loop that has the number `scope`.
    Continue, ///< Starts the next round of such a Loop.
  };

  Kind kind;
  const llvm::BasicBlock *block = nullptr;
  const llvm::BasicBlock *target = nullptr;
  unsigned scope = 0;
  Statements body{}, otherwise{};
};

/// Expects reachable blocks in reverse post-order, with reducible loops and no switch. No block is copied.
/// A loop's exits come after it, so the items of a subgroup meet again there.
Statements structure(llvm::Function &function);

} // namespace kiln::vulkan
