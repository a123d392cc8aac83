#include "codegen/base/rewriter.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln {
using namespace llvm;

Error Rewriter::run(Module &module) {
  for (Function *function : definitions(module))
    if (Error error = run(*function))
      return error;
  return Error::success();
}

Error Rewriter::run(Function &function) {
  const auto isAffected = [&](const Instruction &instruction) {
    return affects(instruction.getType()) ||
           any_of(instruction.operand_values(), [&](const Value *each) { return affects(each->getType()); });
  };
  expandConstantExpressions(function);
  if (none_of(instructions(function), isAffected))
    return Error::success();
  EliminateUnreachableBlocks(function);

  // In this order each operand is rewritten before its users, except for those of phis.
  SmallVector<Instruction *> old;
  for (BasicBlock *block : ReversePostOrderTraversal(&function))
    for (Instruction &instruction : *block)
      if (isAffected(instruction))
        old.push_back(&instruction);
  parts.clear();
  for (Instruction *instruction : old) {
    builder.SetInsertPoint(instruction);
    builder.setFastMathFlags(isa<FPMathOperator>(instruction) ? instruction->getFastMathFlags()
                                                              : FastMathFlags());
    const std::optional<Parts> result = rewriteAny(*instruction);
    if (!result)
      return unexpected(*instruction, name);
    if (affects(instruction->getType()))
      parts[instruction] = *result;
    else if (!instruction->use_empty())
      instruction->replaceAllUsesWith(result->front());
  }

  for (Instruction *instruction : old)
    if (auto *phi = dyn_cast<PHINode>(instruction))
      for (const auto &[block, value] : zip(phi->blocks(), phi->incoming_values()))
        for (const auto &[newPhi, part] : zip(partsOf(phi), partsOf(value)))
          cast<PHINode>(newPhi)->addIncoming(part, block);
  for (Instruction *instruction : old)
    instruction->dropAllReferences();
  for (Instruction *instruction : old)
    instruction->eraseFromParent();
  return Error::success();
}

std::optional<Rewriter::Parts> Rewriter::rewriteAny(Instruction &instruction) {
  Parts result;
  if (isa<PHINode>(instruction)) {
    for (Type *type : partTypes(instruction.getType()))
      result.push_back(builder.CreatePHI(type, instruction.getNumOperands()));
  } else if (isa<FreezeInst>(instruction)) {
    for (Value *part : partsOf(instruction.getOperand(0)))
      result.push_back(builder.CreateFreeze(part));
  } else if (auto *select = dyn_cast<SelectInst>(&instruction);
             select && !affects(select->getCondition()->getType())) {
    for (const auto &[a, b] : zip(partsOf(select->getTrueValue()), partsOf(select->getFalseValue())))
      result.push_back(builder.CreateSelect(select->getCondition(), a, b));
  } else {
    return rewrite(instruction);
  }
  return result;
}

Rewriter::Parts Rewriter::partsOf(Value *value) {
  if (!affects(value->getType()))
    return {value};
  if (isa<UndefValue>(value))
    return split(*Constant::getNullValue(value->getType()));
  if (auto *constant = dyn_cast<Constant>(value))
    return split(*constant);
  return parts.at(value);
}

Value *Rewriter::loadPart(const LoadInst &whole, Type *type, uint64_t offset) {
  Value *address = whole.getOperand(0);
  if (offset != 0)
    address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address, offset);
  LoadInst *load =
      builder.CreateAlignedLoad(type, address, commonAlignment(whole.getAlign(), offset), whole.isVolatile());
  load->setAtomic(whole.getOrdering(), whole.getSyncScopeID());
  return load;
}

void Rewriter::storePart(const StoreInst &whole, Value *part, uint64_t offset) {
  Value *address = whole.getOperand(1);
  if (offset != 0)
    address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address, offset);
  builder.CreateAlignedStore(part, address, commonAlignment(whole.getAlign(), offset), whole.isVolatile())
      ->setAtomic(whole.getOrdering(), whole.getSyncScopeID());
}

} // namespace kiln
