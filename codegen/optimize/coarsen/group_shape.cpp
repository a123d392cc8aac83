#include "codegen/optimize/coarsen/coarsen.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <set>

namespace kiln {
using namespace llvm;
namespace {

/// The most 32-bit registers that hold a value at once, taking the blocks as one straight line.
unsigned estimateRegisters(Function &entry) {
  DenseMap<const Value *, unsigned> usesLeft;
  int live = 0;
  int most = 0;
  const auto width = [&](const Value *value) {
    return static_cast<int>(divideCeil(entry.getDataLayout().getTypeSizeInBits(value->getType()), 32));
  };
  for (const BasicBlock *block : ReversePostOrderTraversal(&entry))
    for (const Instruction &instruction : *block) {
      for (const Value *operand : instruction.operand_values())
        if (const auto found = usesLeft.find(operand); found != usesLeft.end() && --found->second == 0)
          live -= width(operand);
      if (instruction.use_empty())
        continue;
      usesLeft[&instruction] = instruction.getNumUses();
      most = std::max(most, live += width(&instruction));
    }
  return most;
}

struct Pattern {
  bool sharesRows = false;   ///< Items of neighbouring rows read the same array at several rows.
  bool walksColumns = false; ///< Some access is adjacent between rows, and not within one.
};

Pattern findPattern(Argument &item) {
  Function &entry = *item.getParent();
  const SmallVector<CallInst *> calls = collect<CallInst>(entry);
  const auto *rowId = find_if(calls, [](const CallInst *call) {
    return builtinOf(call) == Builtin::GlobalId &&
           call->getArgOperand(0) == ConstantInt::get(call->getArgOperand(0)->getType(), 1);
  });
  Pattern pattern;
  if (rowId == calls.end())
    return pattern;

  PolynomialAnalysis polynomials(item);
  const Polynomial::Product row = polynomials.of(*rowId).terms.begin()->first;
  DenseMap<const Value *, std::set<decltype(Polynomial::terms)>> rowsRead;
  for (Instruction &access : instructions(entry)) {
    Value *pointer = getLoadStorePointerOperand(&access);
    if (!pointer || !isa<Argument>(getUnderlyingObject(pointer, 0)))
      continue;
    Polynomial address = polynomials.of(pointer);
    pattern.walksColumns |=
        address.coefficient(row) != 0 && address.coefficient({PolynomialAnalysis::itemAtom}) == 0;
    address.terms.erase(Polynomial::Product());
    if (isa<LoadInst>(access)) {
      auto &rows = rowsRead[getUnderlyingObject(pointer, 0)];
      rows.insert(address.terms);
      pattern.sharesRows |= rows.size() > 1;
    }
  }
  return pattern;
}

} // namespace

std::array<uint32_t, 3> chooseGroupShape(Argument &item, unsigned lanes) {
  // Small groups pack a processor's registers better when each thread needs many.
  constexpr unsigned manyRegisters = 96;
  // With so few, the largest groups fill a processor too.
  constexpr unsigned fewRegisters = 32;
  const unsigned registers = estimateRegisters(*item.getParent()) * lanes;
  // Neighbours tend to gather from nearby places, and a group shares one cache.
  const LoopInfo loops{DominatorTree(*item.getParent())};
  const bool wantsCache =
      registers <= fewRegisters && any_of(loops, [](const Loop *loop) { return gathers(*loop); });
  const uint32_t threads = registers > manyRegisters ? 128 : wantsCache ? 1024 : 256;
  const Pattern pattern = findPattern(item);
  const uint32_t rows = pattern.walksColumns ? 16 : pattern.sharesRows ? 4 : 1;
  return {threads / rows, rows, 1};
}

} // namespace kiln
