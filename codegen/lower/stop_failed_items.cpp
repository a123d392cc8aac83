// A barrier must be reached by a whole group, so a failed item cannot simply leave. The kernel becomes a
// loop instead: each round runs an item up to its next barrier or subgroup operation, its end, or its
// failure, and then all items meet in one place, where they learn whether one of them has failed.
#include "codegen/ir.hpp"
#include "codegen/llvm_passes.hpp"
#include "codegen/lower/lower.hpp"

namespace kiln {
using namespace llvm;
namespace {

bool isSubgroupOperation(const CallInst *call) {
  return builtinOf(call) == Builtin::SubgroupShuffle || builtinOf(call) == Builtin::SubgroupBallot;
}

class Rounds {
public:
  Rounds(Function &entry, bool hasBarriers, bool hasSubgroups) : entry(entry), builder(entry.getContext()) {
    BasicBlock &prologue = entry.getEntryBlock();
    BasicBlock *start = prologue.getSingleSuccessor();
    prologue.getTerminator()->eraseFromParent();
    builder.SetInsertPoint(&prologue);
    state = builder.CreateAlloca(builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(0), state);
    GlobalVariable *groupFailed = hasBarriers ? clearGroupFlag() : nullptr;

    BasicBlock *groupRound = newBlock("group_round");
    builder.CreateBr(groupRound);
    BasicBlock *subgroupRound = newBlock("subgroup_round");
    IRBuilder<>(groupRound).CreateBr(subgroupRound);
    builder.SetInsertPoint(subgroupRound);
    resume = builder.CreateSwitch(builder.CreateLoad(builder.getInt32Ty(), state), start);

    meeting = newBlock("meeting");
    builder.SetInsertPoint(meeting);
    Value *reached = builder.CreateLoad(builder.getInt32Ty(), state);
    const auto is = [&](Reason reason) {
      return builder.CreateICmpEQ(builder.CreateAnd(reached, 3), builder.getInt32(reason));
    };
    Value *failed = is(Failed);
    if (hasSubgroups) {
      failed = builder.CreateIsNotNull(callBuiltin(builder, Builtin::SubgroupBallot, {failed}));
      repeatUnless(failed, is(AtSubgroupOperation), subgroupRound);
    }
    if (hasBarriers)
      repeatUnless(anyInGroup(*groupFailed, failed), is(AtBarrier), groupRound);
    builder.CreateRetVoid();
  }

  enum Reason : std::uint8_t { Done, Failed, AtBarrier, AtSubgroupOperation };

  /// Ends the block at the meeting. The next round goes on in `next`.
  void leave(BasicBlock &block, Reason reason, BasicBlock *next) {
    block.getTerminator()->eraseFromParent();
    builder.SetInsertPoint(&block);
    ConstantInt *code = builder.getInt32(resume->getNumCases() * 4 + reason);
    builder.CreateStore(code, state);
    builder.CreateBr(meeting);
    if (next)
      resume->addCase(code, next);
  }

private:
  BasicBlock *newBlock(const char *name) { return BasicBlock::Create(entry.getContext(), name, &entry); }

  GlobalVariable *clearGroupFlag() {
    auto *flag = new GlobalVariable(*entry.getParent(), builder.getInt32Ty(), false,
                                    GlobalValue::ExternalLinkage, nullptr, "failed");
    flag->addAttribute(localAttribute);
    flag->setAlignment(Align(4));
    builder.CreateStore(builder.getInt32(0), flag)->setAtomic(AtomicOrdering::Monotonic);
    callBuiltin(builder, Builtin::Barrier);
    return flag;
  }

  /// The second barrier keeps a fast item's next failure from being seen by only some of the others.
  Value *anyInGroup(GlobalVariable &flag, Value *failed) {
    BasicBlock *raise = newBlock("raise");
    BasicBlock *wait = newBlock("wait");
    builder.CreateCondBr(failed, raise, wait);
    builder.SetInsertPoint(raise);
    builder.CreateStore(builder.getInt32(1), &flag)->setAtomic(AtomicOrdering::Monotonic);
    builder.CreateBr(wait);
    builder.SetInsertPoint(wait);
    callBuiltin(builder, Builtin::Barrier);
    Value *raised = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), &flag));
    callBuiltin(builder, Builtin::Barrier);
    return raised;
  }

  void repeatUnless(Value *failed, Value *goesOn, BasicBlock *round) {
    BasicBlock *after = newBlock("after_round");
    builder.CreateCondBr(builder.CreateAnd(builder.CreateNot(failed), goesOn), round, after);
    builder.SetInsertPoint(after);
  }

  Function &entry;
  IRBuilder<> builder;
  AllocaInst *state = nullptr;
  SwitchInst *resume = nullptr;
  BasicBlock *meeting = nullptr;
};

} // namespace

Error stopFailedItems(Unit &unit) {
  Function &entry = generalEntry(unit.module);
  SmallVector<CallInst *> stops;
  SmallVector<CallInst *> waits;
  for (CallInst *call : collect<CallInst>(entry))
    if (builtinOf(call) == Builtin::Stop)
      stops.push_back(call);
    else if (builtinOf(call) == Builtin::Barrier || isSubgroupOperation(call))
      waits.push_back(call);
  if (stops.empty())
    return Error::success();

  SmallVector<BasicBlock *> failing;
  for (CallInst *stop : stops) {
    failing.push_back(stop->getParent());
    stop->getParent()->getTerminator()->eraseFromParent();
    IRBuilder<>(stop).CreateRetVoid();
    stop->eraseFromParent();
  }
  if (waits.empty())
    return Error::success();

  // Values that cross a round must live in variables, which stay alive throughout.
  for (IntrinsicInst *marker : collect<IntrinsicInst>(entry))
    if (marker->isLifetimeStartOrEnd())
      marker->eraseFromParent();
  for (CallInst *wait : waits)
    wait->getParent()->splitBasicBlock(wait);
  FunctionPipeline(unit, "reg2mem").run(entry);
  entry.getEntryBlock().splitBasicBlock(entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());

  const SmallVector<ReturnInst *> returns = collect<ReturnInst>(entry);
  Rounds rounds(entry, !all_of(waits, isSubgroupOperation), any_of(waits, isSubgroupOperation));
  for (ReturnInst *exit : returns)
    rounds.leave(*exit->getParent(), is_contained(failing, exit->getParent()) ? Rounds::Failed : Rounds::Done,
                 nullptr);
  for (CallInst *wait : waits) {
    const bool isBarrier = !isSubgroupOperation(wait);
    rounds.leave(*wait->getParent()->getSinglePredecessor(),
                 isBarrier ? Rounds::AtBarrier : Rounds::AtSubgroupOperation, wait->getParent());
    if (isBarrier)
      wait->eraseFromParent();
  }
  FunctionPipeline(unit, "sroa").run(entry);
  return Error::success();
}

} // namespace kiln
