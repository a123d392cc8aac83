// Coarsening: one thread runs several neighbouring items of a flat kernel, side by side, so that their narrow
// accesses become wide ones and what they share is loaded and computed once. The items of a flat kernel are
// unordered, so this needs no alias analysis between them; each item's own accesses keep their order.
#pragma once

#include "codegen/analysis/addresses.hpp"
#include "codegen/analysis/uniformity.hpp"

namespace kiln {

/// Adds a coarsened version of the general entry point if that pays, for launches that meet `when` and
/// whatever the wide accesses need. Leaves a remark either way, and advice on the groups' shape.
/// A count of `lanes` other than 0 overrules the cost model. Returns the count that it used.
unsigned addCoarsenedVersion(Unit &unit, const detail::Conditions &when, unsigned lanes = 0);

// The steps. They work on a copy of the kernel in which a parameter, `item`, stands for the id in dimension
// 0. "Lanes" are the items of one thread.

/// The shape of group that suits the body's accesses, and the registers that its lanes need.
std::array<std::uint32_t, 3> chooseGroupShape(llvm::Argument &item, unsigned lanes);

/// A condition that depends only on ids and parameters, and the value that it is assumed to have.
struct Assumption {
  llvm::WeakTrackingVH condition;
  bool holds;
};

/// Specializes the body for the inside of the range: takes the main side of branches on the id, and drops the
/// clamps of indices. The conditions stay in the body, unused.
std::vector<Assumption> assumeInterior(llvm::Function &body, llvm::Argument &item);

/// Builds the test that the assumptions hold for `lanes` items from `first`, in a function with the body's
/// parameters. A condition that is gone was in code that other assumptions ruled out.
llvm::Value *emitTests(llvm::IRBuilder<> &builder, llvm::ArrayRef<Assumption> assumptions,
                       llvm::Argument &item, llvm::Value *first, unsigned lanes);

/// The body as a chain of segments, each with one way in and one way out.
struct LaneAnalysis {
  struct Segment {
    llvm::SmallVector<llvm::BasicBlock *>
        blocks;            ///< Each after those that dominate it, and the way out last.
    bool diverges = false; ///< Lanes may take different paths, so they take turns.
    bool loops = false;
  };

  /// Splits blocks to form the segments. Nothing if some path never ends.
  static std::optional<LaneAnalysis> of(llvm::Function &body, llvm::Argument &item);

  std::vector<Segment> segments;
  Uniformity uniformity; ///< Among the lanes.
  const llvm::Value *item = nullptr;

  /// Whether each lane needs a value of its own.
  bool varies(const llvm::Value *value) const {
    const auto *instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return value == item || (instruction && !instruction->isTerminator() && !uniformity.isShared(value));
  }
};

/// Loads, or stores, of one block whose addresses lie a constant distance apart, also between lanes.
struct AccessGroup {
  struct Member {
    llvm::Instruction *access;
    std::int64_t offset; ///< The constant term of its address.
    unsigned size;
  };
  struct Piece {
    std::int64_t offset;
    unsigned size;
  };

  llvm::SmallVector<Member> members; ///< In the block's order.
  Polynomial base;                   ///< The address without its constant term.
  std::int64_t stride = 0;
  bool stores = false;
  unsigned align = 1;              ///< Of the first lane's base.
  llvm::SmallVector<Piece> pieces; ///< The accesses that replace the members of all lanes.
};

struct AccessPlan {
  std::vector<AccessGroup> groups;
  /// Accesses that stay narrow. Those with a constant stride were adjacent between threads, and no longer
  /// are.
  unsigned strided = 0;
  unsigned scattered = 0;
  detail::Conditions when; ///< With what the groups' alignment needs.
};

AccessPlan planAccesses(const Unit &unit, llvm::Argument &item, const LaneAnalysis &analysis, unsigned lanes,
                        const detail::Conditions &when);

/// Makes the body run `lanes` items from `item`, with the planned accesses.
void jamLanes(llvm::Argument &item, const LaneAnalysis &analysis, const AccessPlan &plan, unsigned lanes);

} // namespace kiln
