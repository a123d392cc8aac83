#include "codegen/analysis/access.hpp"
#include "codegen/optimize/coarsen/coarsen.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include <set>

namespace kiln {
using namespace llvm;
using detail::ConditionKind;
using detail::Conditions;
namespace {

/// The widest access that GPUs have.
constexpr unsigned widestAccess = 16;
/// Beyond this, an item's bytes have nothing to do with its neighbours'.
constexpr int64_t longestStride = 64;

bool isPlain(const Instruction &access) {
  if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile())
    return false;
  Type *type = isa<LoadInst>(access) ? access.getType() : access.getOperand(0)->getType();
  const uint64_t bits = type->getPrimitiveSizeInBits();
  return isPowerOf2_64(bits) && bits >= 8 && bits <= widestAccess * 8;
}

/// Cuts the bytes that the lanes touch into aligned pieces. With `takesGaps` a piece may take unwanted bytes
/// along, but none beyond the last wanted one, where the array may end.
SmallVector<AccessGroup::Piece> cutIntoPieces(const AccessGroup &group, unsigned lanes, bool takesGaps) {
  std::set<int64_t> wanted;
  for (const AccessGroup::Member &member : group.members)
    for (unsigned lane = 0; lane < lanes; ++lane)
      for (unsigned byte = 0; byte < member.size; ++byte)
        wanted.insert(member.offset + lane * group.stride + byte);

  SmallVector<AccessGroup::Piece> pieces;
  for (auto next = wanted.begin(); next != wanted.end();
       next = wanted.lower_bound(pieces.back().offset + pieces.back().size)) {
    const int64_t covered = pieces.empty() ? INT64_MIN : pieces.back().offset + pieces.back().size;
    AccessGroup::Piece best{*next, 1};
    size_t mostBytes = 1;
    for (unsigned size = 2; size <= group.align; size *= 2) {
      const int64_t start = *next & -int64_t{size};
      const size_t bytes = std::distance(next, wanted.lower_bound(start + size));
      if (bytes > mostBytes && start >= covered &&
          (takesGaps ? start + size - 1 <= *wanted.rbegin() : bytes == size))
        std::tie(best, mostBytes) = std::pair{AccessGroup::Piece{start, size}, bytes};
    }
    pieces.push_back(best);
  }
  return pieces;
}

class AccessPlanner {
public:
  AccessPlanner(const Unit &unit, Argument &item, const LaneAnalysis &analysis, unsigned lanes,
                const Conditions &when)
      : args(unit.source.signature.args), written(analyzeMemoryUse(*item.getParent(), args.size()).writes),
        analysis(analysis), polynomials(item), lanes(lanes) {
    plan.when = when;
  }

  AccessPlan run() {
    for (const LaneAnalysis::Segment &segment : analysis.segments)
      for (BasicBlock *block : segment.blocks) {
        for (Instruction &instruction : *block)
          if (instruction.mayReadOrWriteMemory())
            visit(instruction, segment.diverges);
        close([](const AccessGroup &) { return true; });
      }
    return plan;
  }

private:
  void visit(Instruction &access, bool diverges) {
    const std::optional<unsigned> operand = addressOperand(access);
    const Value *array = operand ? getUnderlyingObject(access.getOperand(*operand), 0) : nullptr;
    if (isa_and_nonnull<AllocaInst, GlobalVariable>(array) || access.isLifetimeStartOrEnd() ||
        isa<AssumeInst>(access))
      return;
    const bool stores = !isa<LoadInst>(access);
    Polynomial base = operand ? polynomials.of(access.getOperand(*operand)) : Polynomial{};
    const int64_t offset = base.constant();
    base.terms.erase(Polynomial::Product());

    // A load moves up to its group's first one, and a store down to the last. Neither may pass an access of
    // the same item that conflicts with it. The arrays that are written overlap no other.
    const bool isKnown = isPlain(access) && isa<Argument>(array);
    const auto isOwn = [&](const AccessGroup &group) {
      return isKnown && group.stores == stores && group.base.terms == base.terms;
    };
    close([&](const AccessGroup &group) {
      return !isOwn(group) && (stores || group.stores || access.isAtomic()) &&
             (!isKnown || arrayOf(group) == array);
    });
    if (!operand)
      return;

    const std::optional<int64_t> stride =
        polynomials.strideOf(base, [&](const Value *atom) { return analysis.varies(atom); });
    if (!stride || std::abs(*stride) > longestStride) {
      ++plan.scattered;
    } else if (!isKnown || diverges || !isExact(base, *cast<Argument>(array))) {
      plan.strided += *stride != 0 ? 1 : 0;
      close(isOwn);
    } else {
      auto group = find_if(open, isOwn);
      if (group == open.end())
        group = open.insert(group,
                            {.members = {}, .base = base, .stride = *stride, .stores = stores, .pieces = {}});
      group->members.push_back(
          {&access, offset, static_cast<unsigned>(getLoadStoreType(&access)->getPrimitiveSizeInBits() / 8)});
    }
  }

  static const Value *arrayOf(const AccessGroup &group) {
    return getUnderlyingObject(getLoadStorePointerOperand(group.members.front().access), 0);
  }

  /// An index that wrapped would be off by 2^32 elements, which no array of this version has.
  bool isExact(const Polynomial &address, const Argument &array) const {
    const ParamLabel label = labelOf(array);
    if (label.kind != ParamKind::Pointer)
      return false;
    return address.validBits == 64 || (args[label.arg].kind != detail::ArgKind::View &&
                                       address.validBits >= 32 + Log2_32(args[label.arg].size));
  }

  void close(function_ref<bool(const AccessGroup &)> closes) {
    for (AccessGroup &group : open)
      if (closes(group)) {
        settle(group);
        group.members.clear();
      }
    erase_if(open, [](const AccessGroup &group) { return group.members.empty(); });
  }

  /// Keeps the group if it can be aligned well enough to save accesses.
  void settle(AccessGroup group) {
    const size_t narrow = group.members.size() * (group.stride == 0 ? 1 : lanes);
    // In any other array, another item may be writing the bytes in a gap.
    const bool isUnwritten =
        !written.outside && !written.arrays[labelOf(*cast<Argument>(arrayOf(group))).arg];
    for (group.align = widestAccess; group.align > 1; group.align /= 2) {
      Conditions when = plan.when;
      group.pieces = cutIntoPieces(group, lanes, isUnwritten);
      if (group.pieces.size() >= narrow)
        break;
      if (all_of(group.base.terms,
                 [&](const auto &term) { return alignTerm(term.first, term.second, group.align, when); })) {
        plan.when = when;
        plan.groups.push_back(group);
        return;
      }
    }
    plan.strided += group.stride != 0 ? group.members.size() : 0;
  }

  /// Adds to `when` what makes the term a multiple of `align`, if a launch can be tested for that.
  bool alignTerm(const Polynomial::Product &product, uint64_t coefficient, unsigned align,
                 Conditions &when) const {
    if (is_contained(product, PolynomialAnalysis::itemAtom))
      coefficient *= lanes;
    const unsigned missing = align / MinAlign(coefficient, align);
    return missing == 1 || any_of(product, [&](unsigned number) {
             return makeMultiple(*polynomials.atom(number), missing, when);
           });
  }

  bool makeMultiple(const Value &atom, unsigned of, Conditions &when) const {
    if (builtinOf(&atom) == Builtin::GlobalSize) {
      const auto *dimension = dyn_cast<ConstantInt>(cast<CallInst>(atom).getArgOperand(0));
      if (!dimension || dimension->getZExtValue() >= when.valueOf(ConditionKind::MaxRank))
        return false;
      when.askAtLeast(ConditionKind::ItemsMultiple, of, dimension->getZExtValue());
      return true;
    }
    const auto *parameter = dyn_cast<Argument>(&atom);
    if (!parameter)
      return false;
    const ParamLabel label = labelOf(*parameter);
    if (label.kind == ParamKind::Pointer || label.kind == ParamKind::Stride) {
      when.askAtLeast(ConditionKind::Alignment, of);
      return true;
    }
    if (label.kind != ParamKind::Value || args[label.arg].kind != detail::ArgKind::Scalar ||
        args[label.arg].size > 8 || !isInteger(args[label.arg].element))
      return false;
    when.askAtLeast(ConditionKind::Multiple, of, label.arg);
    return true;
  }

  const std::vector<detail::Argument> &args;
  const Reach written;
  const LaneAnalysis &analysis;
  PolynomialAnalysis polynomials;
  unsigned lanes;
  std::vector<AccessGroup> open;
  AccessPlan plan;
};

} // namespace

AccessPlan planAccesses(const Unit &unit, Argument &item, const LaneAnalysis &analysis, unsigned lanes,
                        const Conditions &when) {
  return AccessPlanner(unit, item, analysis, lanes, when).run();
}

} // namespace kiln
