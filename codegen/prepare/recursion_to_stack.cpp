#include "codegen/base/ir.hpp"
#include "codegen/prepare/prepare.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace kiln {
using namespace llvm;
namespace {

/// Moves the parameters, and each value that lives beyond its block, into variables. Parameters come first.
SmallVector<AllocaInst *> moveToVariables(Function &function, BasicBlock &prologue) {
  SmallVector<AllocaInst *> variables;
  IRBuilder<> builder(prologue.getTerminator());
  for (Argument &parameter : function.args()) {
    AllocaInst *variable = builder.CreateAlloca(parameter.getType());
    auto *current = new LoadInst(parameter.getType(), variable, "", prologue.getSingleSuccessor()->begin());
    parameter.replaceAllUsesWith(current);
    builder.CreateStore(&parameter, variable);
    variables.push_back(variable);
  }
  for (Instruction *value : collect(function))
    if (value->getParent() != &prologue && any_of(value->users(), [&](const User *user) {
          return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != value->getParent();
        }))
      variables.push_back(DemoteRegToStack(*value));
  for (PHINode *phi : collect<PHINode>(function))
    if (AllocaInst *variable = DemotePHIToStack(phi))
      variables.push_back(variable);
  return variables;
}

/// Whether a path from `from` reads the variable before writing it.
bool isLiveAt(const AllocaInst &variable, const BasicBlock &from) {
  SmallVector<const BasicBlock *> work{&from};
  SmallPtrSet<const BasicBlock *, 32> seen{&from};
  while (!work.empty()) {
    const BasicBlock *block = work.pop_back_val();
    const auto access = find_if(
        *block, [&](const Instruction &other) { return getLoadStorePointerOperand(&other) == &variable; });
    if (access != block->end()) {
      if (isa<LoadInst>(*access))
        return true;
      continue;
    }
    for (const BasicBlock *next : successors(block))
      if (seen.insert(next).second)
        work.push_back(next);
  }
  return false;
}

} // namespace

void replaceRecursionWithStack(Function &function, unsigned depth) {
  SmallVector<CallInst *> calls;
  for (CallInst *call : collect<CallInst>(function))
    if (call->getCalledFunction() == &function)
      calls.push_back(call);
    else if (call->isLifetimeStartOrEnd()) // All frames now share the variables in memory.
      call->eraseFromParent();
  if (calls.empty())
    return;

  BasicBlock &prologue = function.getEntryBlock();
  BasicBlock *body = prologue.splitBasicBlock(prologue.getFirstNonPHIOrDbgOrAlloca());
  SmallVector<BasicBlock *> continuations;
  for (CallInst *call : calls)
    continuations.push_back(call->getParent()->splitBasicBlock(call->getNextNode()));
  SmallVector<AllocaInst *> variables = moveToVariables(function, prologue);

  IRBuilder<> builder(prologue.getTerminator());
  const auto stackOf = [&](Type *type) {
    return IRBuilder<>(&prologue, prologue.begin()).CreateAlloca(ArrayType::get(type, depth));
  };
  Type *int32 = builder.getInt32Ty();
  AllocaInst *top = builder.CreateAlloca(int32);
  builder.CreateStore(builder.getInt32(0), top);
  AllocaInst *callers = stackOf(int32);

  // A return pops a frame and goes on after its call, or leaves the function if there is none.
  LLVMContext &context = function.getContext();
  const SmallVector<ReturnInst *> returns = collect<ReturnInst>(function);
  BasicBlock *returning = BasicBlock::Create(context, "returning", &function);
  BasicBlock *popping = BasicBlock::Create(context, "popping", &function);
  BasicBlock *leaving = BasicBlock::Create(context, "leaving", &function);
  IRBuilder<>(leaving).CreateRetVoid();
  builder.SetInsertPoint(returning);
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(int32, top)), leaving, popping);
  builder.SetInsertPoint(popping);
  Value *popped = builder.CreateSub(builder.CreateLoad(int32, top), builder.getInt32(1));
  builder.CreateStore(popped, top);
  SwitchInst *resume =
      builder.CreateSwitch(builder.CreateLoad(int32, builder.CreateGEP(int32, callers, popped)), leaving);

  SmallVector<SmallVector<AllocaInst *>> live;
  for (const BasicBlock *continuation : continuations)
    live.push_back(to_vector(make_filter_range(
        variables, [&](const AllocaInst *each) { return isLiveAt(*each, *continuation); })));

  for (const auto &[number, call, continuation, saved] : enumerate(calls, continuations, live)) {
    builder.SetInsertPoint(call);
    IRBuilder<> restore(continuation, continuation->begin());
    Value *frame = builder.CreateLoad(int32, top);
    for (AllocaInst *variable : saved) {
      Type *type = variable->getAllocatedType();
      AllocaInst *stack = stackOf(type);
      builder.CreateStore(builder.CreateLoad(type, variable), builder.CreateGEP(type, stack, frame));
      restore.CreateStore(restore.CreateLoad(type, restore.CreateGEP(type, stack, popped)), variable);
    }
    builder.CreateStore(builder.getInt32(number), builder.CreateGEP(int32, callers, frame));
    builder.CreateStore(builder.CreateAdd(frame, builder.getInt32(1)), top);
    for (const auto &[argument, parameter] : zip(call->args(), variables))
      builder.CreateStore(argument, parameter);
    call->getParent()->getTerminator()->setSuccessor(0, body);
    call->eraseFromParent();
    resume->addCase(builder.getInt32(number), continuation);
  }
  for (ReturnInst *exit : returns) {
    IRBuilder<>(exit).CreateBr(returning);
    exit->eraseFromParent();
  }

  variables.push_back(top);
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

} // namespace kiln
