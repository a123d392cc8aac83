#include "codegen/optimize/coarsen/coarsen.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// Which values can be computed ahead of the body, from ids and parameters alone.
class IndexValues {
public:
  enum Kind : std::uint8_t { Uniform, Varying, Unknown };

  explicit IndexValues(Argument &item) : item(item), polynomials(item) {}

  Kind kindOf(const Value *value) {
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
      return value == &item ? Varying : Uniform;
    if (const auto found = kinds.find(value); found != kinds.end())
      return found->second;
    Kind kind = isa<PHINode, AllocaInst>(instruction) || instruction->mayReadOrWriteMemory() ||
                        !isSafeToSpeculativelyExecute(instruction)
                    ? Unknown
                    : Uniform;
    for (const Value *operand : instruction->operand_values())
      kind = kind == Unknown ? kind : std::max(kind, kindOf(operand));
    return kinds[value] = kind;
  }

  std::optional<int64_t> strideOf(Value *value) {
    return polynomials.strideOf(polynomials.of(value),
                                [&](const Value *atom) { return kindOf(atom) != Uniform; });
  }

  /// Whether the condition splits the range into a few long runs, as `x > 0` does and `x % 2` does not.
  bool isBoundary(Value *condition) {
    Value *a = nullptr;
    Value *b = nullptr;
    if (kindOf(condition) != Varying)
      return kindOf(condition) == Uniform;
    if (match(condition, m_LogicalOp(m_Value(a), m_Value(b))))
      return isBoundary(a) && isBoundary(b);
    if (match(condition, m_Not(m_Value(a))))
      return isBoundary(a);
    const auto *comparison = dyn_cast<ICmpInst>(condition);
    return comparison &&
           all_of(comparison->operands(), [&](const Use &side) { return strideOf(side).has_value(); });
  }

  /// Whether a comparison that holds for the first and the last lane holds for all.
  bool isMonotonic(const ICmpInst &comparison, bool holds) {
    const CmpInst::Predicate wanted = holds ? comparison.getPredicate() : comparison.getInversePredicate();
    // The id and a signed sum that never wraps move one way.
    return wanted != CmpInst::ICMP_NE && all_of(comparison.operands(), [&](const Use &side) {
             const Polynomial value = polynomials.of(side);
             const bool isId =
                 value.terms.size() == 1 && value.coefficient({PolynomialAnalysis::itemAtom}) == 1;
             return kindOf(side) == Uniform ||
                    (value.validBits == 64 && strideOf(side) &&
                     (isId || (comparison.isSigned() && side->getType()->isIntegerTy(32))));
           });
  }

private:
  Argument &item;
  PolynomialAnalysis polynomials;
  DenseMap<const Value *, Kind> kinds;
};

bool feedsAddress(const Value &value, unsigned depth = 0) {
  return depth < 12 &&
         any_of(
             value.users(),
             [&](const User *user) {
               return isa<GetElementPtrInst>(user) ||
                      (isa<BinaryOperator, CastInst, SelectInst>(user) && feedsAddress(*user, depth + 1));
             });
}

/// Which way a clamp goes inside the range. Where both of its sides follow the id, the test tells: the id is
/// above a small constant, below any other bound, and equal to neither.
bool insideTakesTrue(SelectInst &select, IndexValues &values) {
  const bool trueFollows = values.strideOf(select.getTrueValue()).value_or(0) > 0;
  const auto *comparison = dyn_cast<ICmpInst>(select.getCondition());
  if (trueFollows != (values.strideOf(select.getFalseValue()).value_or(0) > 0) || !comparison)
    return trueFollows;
  if (comparison->isEquality())
    return comparison->getPredicate() == CmpInst::ICMP_NE;
  const bool idIsLeft = values.kindOf(comparison->getOperand(0)) == IndexValues::Varying;
  const auto *bound = dyn_cast<ConstantInt>(comparison->getOperand(idIsLeft ? 1 : 0));
  const bool idIsGreater = bound && bound->getValue().slt(16);
  const bool asksGreater =
      ICmpInst::isGT(comparison->getPredicate()) || ICmpInst::isGE(comparison->getPredicate());
  return asksGreater == (idIsGreater == idIsLeft);
}

/// The work that only one side of a branch leads to. A failure is never the main side.
size_t workBehind(const BranchInst &branch, unsigned side, const DominatorTree &dominators) {
  const BasicBlockEdge edge(branch.getParent(), branch.getSuccessor(side));
  size_t work = 0;
  for (const BasicBlock &block : *branch.getFunction())
    if (dominators.dominates(edge, &block))
      for (const Instruction &instruction : block)
        work += instruction.mayReadOrWriteMemory() ? 4 : 1;
  const Argument *status = findParam(*const_cast<Function *>(branch.getFunction()), {ParamKind::Status});
  const bool fails =
      status && any_of(*edge.getEnd(), [&](const Instruction &each) {
        return isa<AtomicCmpXchgInst>(each) && getUnderlyingObject(each.getOperand(0)) == status;
      });
  return fails ? 0 : work + 1;
}

/// Makes one assumption, in the first place that offers one.
std::optional<Assumption> assumeOnce(Function &body, Argument &item) {
  IndexValues values(item);
  const auto isEdge = [&](Value *condition) {
    return values.kindOf(condition) == IndexValues::Varying && values.isBoundary(condition);
  };
  for (BasicBlock *block : ReversePostOrderTraversal(&body))
    for (Instruction &instruction : *block) {
      if (auto *select = dyn_cast<SelectInst>(&instruction);
          select && values.kindOf(select) == IndexValues::Varying && isEdge(select->getCondition()) &&
          feedsAddress(*select)) {
        Assumption made{select->getCondition(), insideTakesTrue(*select, values)};
        replaceAndErase(*select, select->getOperand(made.holds ? 1 : 2));
        return made;
      }
      if (auto *branch = dyn_cast<BranchInst>(&instruction);
          branch && branch->isConditional() && isEdge(branch->getCondition())) {
        const DominatorTree dominators(body);
        Assumption made{branch->getCondition(),
                        workBehind(*branch, 0, dominators) > workBehind(*branch, 1, dominators)};
        branch->setCondition(ConstantInt::getBool(body.getContext(), made.holds));
        ConstantFoldTerminator(block);
        EliminateUnreachableBlocks(body);
        return made;
      }
    }
  return std::nullopt;
}

class TestBuilder {
public:
  TestBuilder(IRBuilder<> &builder, Argument &item, Value *first, unsigned lanes)
      : builder(builder), values(item), copies(lanes) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      for (const auto &[own, other] :
           zip(item.getParent()->args(), builder.GetInsertBlock()->getParent()->args()))
        copies[lane][&own] = &other;
      copies[lane][&item] = builder.CreateAdd(first, builder.getInt64(lane), "", true, true);
    }
  }

  void require(Value *condition, bool holds) {
    Value *a = nullptr;
    Value *b = nullptr;
    if (holds ? match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))
              : match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
      require(a, holds);
      return require(b, holds);
    }
    const auto *comparison = dyn_cast<ICmpInst>(condition);
    const bool endsSuffice = comparison && values.isMonotonic(*comparison, holds);
    for (unsigned lane = 0; lane < copies.size(); ++lane)
      if (!endsSuffice || lane == 0 || lane + 1 == copies.size()) {
        Value *value = builder.CreateFreeze(copy(condition, lane));
        result = builder.CreateAnd(holds ? value : builder.CreateNot(value), result);
      }
  }

  Value *all() const { return result; }

private:
  Value *copy(Value *value, unsigned lane) {
    if (isa<Constant>(value))
      return value;
    lane = values.kindOf(value) == IndexValues::Uniform ? 0 : lane;
    if (Value *known = copies[lane].lookup(value))
      return known;
    Instruction *clone = cast<Instruction>(value)->clone();
    for (Use &operand : clone->operands())
      operand.set(copy(operand, lane));
    clone->dropPoisonGeneratingFlags();
    clone->setDebugLoc({});
    return copies[lane][value] = builder.Insert(clone);
  }

  IRBuilder<> &builder;
  IndexValues values;
  std::vector<DenseMap<const Value *, Value *>> copies;
  Value *result = builder.getTrue();
};

} // namespace

std::vector<Assumption> assumeInterior(Function &body, Argument &item) {
  constexpr size_t mostAssumptions = 64;
  std::vector<Assumption> assumptions;
  while (assumptions.size() < mostAssumptions) {
    const std::optional<Assumption> made = assumeOnce(body, item);
    if (!made)
      break;
    assumptions.push_back(*made);
  }
  return assumptions;
}

Value *emitTests(IRBuilder<> &builder, ArrayRef<Assumption> assumptions, Argument &item, Value *first,
                 unsigned lanes) {
  TestBuilder tests(builder, item, first, lanes);
  for (const Assumption &assumption : assumptions)
    if (assumption.condition)
      tests.require(assumption.condition, assumption.holds);
  return tests.all();
}

} // namespace kiln
