// Builds the loops that call a step for each item of a thread's groups, and the entry point in front of them.
#include "codegen/base/llvm_passes.hpp"
#include "runtime-stub/format/host_abi.hpp"
#include "targets/host/host.hpp"
#include "targets/host/step.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace kiln::host {
using namespace llvm;
using detail::HostWork;
namespace {

/// Each cut gets a copy of the code that follows it. Beyond this many, one loop serves them all.
constexpr unsigned mostCopiedCuts = 48;

/// Code that is inlined keeps its lines only in a function that has a scope itself.
void addScope(IRBuilder<> &builder, Function &function, const DISubprogram *kernel) {
  if (!kernel)
    return;
  DISubprogram *scope = MDNode::replaceWithDistinct(kernel->clone());
  function.setSubprogram(scope);
  builder.SetCurrentDebugLocation(DILocation::get(function.getContext(), 0, 0, scope));
}

/// Makes `void (the kernel's parameters, HostWork *, scratch)`.
class LoopBuilder {
public:
  LoopBuilder(Unit &unit, const Step &step, bool vectorize)
      : unit(unit), step(step), vectorize(vectorize), builder(unit.module.getContext()),
        ownParams(step.function->arg_size() - StepParamCount),
        copiesSteps(step.cuts.empty()
                        ? unit.options.optLevel > 0
                        : vectorize && step.subgroupWidth == 0 && step.cuts.size() <= mostCopiedCuts) {}

  Function &run() {
    SmallVector<Type *> types(step.function->getFunctionType()->params().take_front(ownParams));
    types.append(2, builder.getPtrTy());
    function = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                GlobalValue::InternalLinkage, step.function->getName() + "s", unit.module);
    function->addFnAttr(Attribute::NoInline);
    function->addParamAttr(ownParams + 1, Attribute::NoAlias);
    function->addParamAttr(ownParams + 1, Attribute::getWithAlignment(builder.getContext(),
                                                                      Align(detail::hostScratchAlignment)));
    step.function->addFnAttr(copiesSteps ? Attribute::AlwaysInline : Attribute::NoInline);
    builder.SetInsertPoint(newBlock());
    addScope(builder, *function, step.function->getSubprogram());

    arguments[Scratch] = function->getArg(ownParams + 1);
    for (const StepParam which : {SharedIn, SharedOut}) {
      AllocaInst *fields = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), sharedBytes()));
      fields->setAlignment(Align(sharedFieldBytes));
      arguments[which] =
          step.shared.empty() ? PoisonValue::get(builder.getPtrTy()) : static_cast<Value *>(fields);
    }
    next = builder.CreateAlloca(builder.getInt32Ty());
    failed = builder.CreateAlloca(builder.getInt1Ty());
    for (unsigned d = 0; d < 3; ++d) {
      const uint32_t fixedSize = unit.traits.groupSize[d];
      arguments[GroupSize + d] = fixedSize != 0 ? number(fixedSize) : field(offsetof(HostWork, groupSize), d);
    }
    forEachRow();
    builder.CreateRetVoid();
    return *function;
  }

private:
  BasicBlock *newBlock() { return BasicBlock::Create(builder.getContext(), "", function); }
  Value *number(uint64_t value) { return builder.getInt64(value); }
  Value *sum(Value *a, Value *b) { return builder.CreateAdd(a, b, "", true, true); }
  Value *product(Value *a, Value *b) { return builder.CreateMul(a, b, "", true, true); }
  Value *least(Value *a, Value *b) { return builder.CreateBinaryIntrinsic(Intrinsic::umin, a, b); }
  Value *size(unsigned d) const { return arguments[GroupSize + d]; }
  uint64_t sharedBytes() const { return step.shared.size() * sharedFieldBytes; }

  Value *field(size_t offset, unsigned index = 0) {
    return builder.CreateLoad(builder.getInt64Ty(), builder.CreateConstInBoundsGEP1_64(
                                                        builder.getInt8Ty(), function->getArg(ownParams),
                                                        offset + index * sizeof(uint64_t)));
  }

  /// A loop that runs at least once. `body` returns how far the index moves.
  BranchInst *repeat(Value *first, Value *end, function_ref<Value *(Value *)> body) {
    BasicBlock *before = builder.GetInsertBlock();
    BasicBlock *head = newBlock();
    builder.CreateBr(head);
    builder.SetInsertPoint(head);
    PHINode *index = builder.CreatePHI(builder.getInt64Ty(), 2);
    Value *following = sum(index, body(index));
    index->addIncoming(first, before);
    index->addIncoming(following, builder.GetInsertBlock());
    BranchInst *latch = builder.CreateCondBr(builder.CreateICmpULT(following, end), head, newBlock());
    builder.SetInsertPoint(latch->getSuccessor(1));
    return latch;
  }

  /// Unrolling a short loop over items would come before the vectorizer, and spoil its work.
  void count(Value *first, Value *end, function_ref<void(Value *)> body, bool overItems = false) {
    BranchInst *latch = repeat(first, end, [&](Value *index) { return body(index), number(1); });
    LLVMContext &context = builder.getContext();
    SmallVector<Metadata *> properties{
        nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))};
    if (overItems && vectorize)
      properties.push_back(MDNode::get(context, MDString::get(context, itemLoopProperty)));
    MDNode *identity = MDNode::getDistinct(context, properties);
    identity->replaceOperandWith(0, identity);
    latch->setMetadata(LLVMContext::MD_loop, identity);
  }

  /// A row is a run of groups along dimension 0.
  void forEachRow() {
    Value *end = field(offsetof(HostWork, end));
    repeat(field(offsetof(HostWork, first)), end, [&](Value *group) {
      Value *width = field(offsetof(HostWork, groups), 0);
      Value *height = field(offsetof(HostWork, groups), 1);
      Value *x = builder.CreateURem(group, width);
      Value *row = builder.CreateUDiv(group, width);
      arguments[GroupId] = x;
      arguments[GroupId + 1] = builder.CreateURem(row, height);
      arguments[GroupId + 2] = builder.CreateUDiv(row, height);
      Value *length = least(builder.CreateSub(width, x), builder.CreateSub(end, group));
      if (unit.traits.grouped)
        count(x, sum(x, length), [&](Value *each) { runGroup(each); });
      else
        runFlatRow(length);
      return length;
    });
  }

  void runGroup(Value *x) {
    arguments[GroupId] = x;
    for (unsigned d = 0; d < 3; ++d)
      arguments[FirstItem + d] = product(arguments[GroupId + d], size(d));
    runRounds({size(0), size(1), size(2)});
  }

  /// A flat kernel's groups mean nothing, so the row is one box of items, cut off at the range's end.
  void runFlatRow(Value *length) {
    Value *first[3];
    Value *end[3];
    for (unsigned d = 0; d < 3; ++d) {
      first[d] = product(arguments[GroupId + d], size(d));
      end[d] = least(sum(first[d], d == 0 ? product(length, size(d)) : size(d)),
                     field(offsetof(HostWork, items), d));
    }
    count(first[2], end[2], [&](Value *z) {
      count(first[1], end[1], [&](Value *y) {
        repeat(first[0], end[0], [&](Value *x) {
          copy(ArrayRef{x, y, z}, &arguments[FirstItem]);
          Value *items = builder.CreateSub(end[0], x);
          if (!step.cuts.empty())
            items = least(items, number(flatRunLength));
          runRounds({items, number(1), number(1)});
          return items;
        });
      });
    });
  }

  /// Each round takes all items to the next cut.
  void runRounds(const std::array<Value *, 3> &shape) {
    if (step.cuts.empty())
      return runItems(builder.getInt32(kernelStart), shape);
    builder.CreateStore(builder.getInt32(kernelStart), next);
    builder.CreateStore(builder.getFalse(), failed);
    BasicBlock *round = newBlock();
    BasicBlock *done = newBlock();
    builder.CreateBr(round);
    builder.SetInsertPoint(round);
    Value *state = builder.CreateLoad(builder.getInt32Ty(), next);
    const auto runFrom = [&](Value *from) {
      if (step.subgroupWidth != 0)
        runSubgroups(from, done);
      else
        runItems(from, shape);
      copyShared(SharedIn, SharedOut);
      leaveIfFailed(done);
      Value *reached = builder.CreateLoad(builder.getInt32Ty(), next);
      builder.CreateCondBr(builder.CreateICmpEQ(reached, builder.getInt32(kernelEnd)), done, round);
    };
    if (copiesSteps) {
      SwitchInst *choice = builder.CreateSwitch(state, newBlock());
      builder.SetInsertPoint(choice->getDefaultDest());
      runFrom(builder.getInt32(kernelStart));
      for (const int cut : step.cuts) {
        builder.SetInsertPoint(newBlock());
        choice->addCase(builder.getInt32(cut), builder.GetInsertBlock());
        runFrom(builder.getInt32(cut));
      }
    } else {
      runFrom(state);
    }
    builder.SetInsertPoint(done);
  }

  void leaveIfFailed(BasicBlock *done) {
    if (!step.mayFail)
      return;
    BasicBlock *rest = newBlock();
    builder.CreateCondBr(builder.CreateLoad(builder.getInt1Ty(), failed), done, rest);
    builder.SetInsertPoint(rest);
  }

  void copyShared(StepParam to, StepParam from) {
    for (const auto &[index, type] : enumerate(step.shared)) {
      const auto at = [&, offset = index * sharedFieldBytes](StepParam fields) {
        return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), arguments[fields], offset);
      };
      builder.CreateStore(builder.CreateLoad(type, at(from)), at(to));
    }
  }

  void runItems(Value *state, const std::array<Value *, 3> &shape) {
    count(number(0), shape[2], [&](Value *z) {
      count(number(0), shape[1], [&](Value *y) {
        Value *row = product(sum(product(z, shape[1]), y), shape[0]);
        count(number(0), shape[0], [&](Value *x) { callStep(state, sum(row, x), {x, y, z}); }, true);
      });
    });
  }

  /// Subgroups may take different paths, so each runs alone through its own cuts up to the group's next.
  void runSubgroups(Value *state, BasicBlock *done) {
    Value *items = product(size(0), product(size(1), size(2)));
    repeat(number(0), items, [&](Value *first) {
      builder.CreateStore(state, next);
      BasicBlock *round = newBlock();
      builder.CreateBr(round);
      builder.SetInsertPoint(round);
      Value *from = builder.CreateLoad(builder.getInt32Ty(), next);
      count(first, least(sum(first, number(step.subgroupWidth)), items), [&](Value *rank) {
        Value *row = builder.CreateUDiv(rank, size(0));
        callStep(from, rank,
                 {builder.CreateURem(rank, size(0)), builder.CreateURem(row, size(1)),
                  builder.CreateUDiv(row, size(1))});
      });
      leaveIfFailed(done);
      BasicBlock *after = newBlock();
      Value *reached = builder.CreateLoad(builder.getInt32Ty(), next);
      builder.CreateCondBr(builder.CreateTrunc(reached, builder.getInt1Ty()), round, after);
      builder.SetInsertPoint(after);
      return number(step.subgroupWidth);
    });
  }

  void callStep(Value *state, Value *rank, const std::array<Value *, 3> &local) {
    arguments[State] = state;
    arguments[Rank] = rank;
    copy(local, &arguments[LocalId]);
    SmallVector<Value *> all(make_pointer_range(drop_end(function->args(), 2)));
    append_range(all, arguments);
    // So nothing flows from one item to the next.
    copyShared(SharedOut, SharedIn);
    Value *reached = builder.CreateCall(step.function, all);
    builder.CreateStore(reached, next);
    if (step.mayFail && !step.cuts.empty())
      builder.CreateStore(builder.CreateOr(builder.CreateLoad(builder.getInt1Ty(), failed),
                                           builder.CreateICmpEQ(reached, builder.getInt32(itemFailed))),
                          failed);
  }

  Unit &unit;
  const Step &step;
  const bool vectorize;
  IRBuilder<> builder;
  const unsigned ownParams;
  const bool copiesSteps;
  Function *function = nullptr;
  std::array<Value *, StepParamCount> arguments{};
  Value *next = nullptr;
  Value *failed = nullptr;
};

/// The value with which neighbouring items touch neighbouring elements: a step of 1, or a dense view's
/// stride.
std::optional<uint64_t> denseValue(const Unit &unit, const detail::Param &param) {
  if (param.index != 0 || (param.kind != ParamKind::Step && param.kind != ParamKind::Stride))
    return std::nullopt;
  return param.kind == ParamKind::Step ? 1 : unit.source.signature.args[param.arg].size;
}

/// A launch's conditions could choose the dense copy too, but a test in here also serves slices that start
/// anywhere.
void buildEntry(Unit &unit, Function &kernel) {
  const detail::EntryPoint &description = planOf(kernel, unit);
  const bool vectorize = unit.options.optLevel > 0 && !unit.options.checked;
  IRBuilder<> builder(kernel.getContext());
  Function &entry = *Function::Create(
      FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()}, false),
      GlobalValue::InternalLinkage, description.symbol + ".run", unit.module);
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", &entry));
  const auto read = [&](Type *type, unsigned record, uint64_t offset) {
    return builder.CreateLoad(
        type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), entry.getArg(record), offset));
  };

  SmallVector<Value *> arguments;
  ValueToValueMapTy copies;
  Function *dense = nullptr;
  Value *isDense = builder.getTrue();
  for (const auto &[parameter, param] : zip(kernel.args(), description.params)) {
    arguments.push_back(read(parameter.getType(), 0, param.offset));
    if (const std::optional<uint64_t> value = denseValue(unit, param); value && vectorize) {
      dense = dense ? dense : CloneFunction(&kernel, copies);
      dense->getArg(parameter.getArgNo())->replaceAllUsesWith(builder.getInt64(*value));
      isDense = builder.CreateAnd(builder.CreateICmpEQ(arguments.back(), builder.getInt64(*value)), isDense);
    }
  }
  arguments.append({entry.getArg(1), read(builder.getPtrTy(), 1, offsetof(HostWork, scratch))});

  uint64_t scratchBytes = 0;
  const auto finishWith = [&](Function &body, bool vectorizeBody) {
    const Step step = makeStep(unit, body, vectorizeBody);
    scratchBytes = std::max(scratchBytes, step.scratchBytes);
    builder.CreateCall(&LoopBuilder(unit, step, vectorizeBody).run(), arguments);
    builder.CreateRetVoid();
  };
  if (dense) {
    dense->setName(description.symbol + ".dense");
    BranchInst *choice = builder.CreateCondBr(isDense, BasicBlock::Create(entry.getContext(), "", &entry),
                                              BasicBlock::Create(entry.getContext(), "", &entry));
    builder.SetInsertPoint(choice->getSuccessor(0));
    finishWith(*dense, true);
    builder.SetInsertPoint(choice->getSuccessor(1));
  }
  finishWith(kernel, vectorize && !dense);

  Constant *fields = ConstantStruct::getAnon(
      {&entry, builder.getInt64(scratchBytes), builder.getInt64(unit.options.checked)});
  auto *record = cast<GlobalVariable>(unit.module.getOrInsertGlobal(description.symbol, fields->getType()));
  record->setInitializer(fields);
  record->setConstant(true);
}

} // namespace

Error buildEntries(Unit &unit) {
  for (Function *kernel : entries(unit.module))
    buildEntry(unit, *kernel);
  runModulePasses(unit, "always-inline");
  return removeDeadGlobals(unit);
}

} // namespace kiln::host
