#include "codegen/optimize/coarsen/coarsen.hpp"

#include "codegen/base/llvm_passes.hpp"
#include "codegen/base/llvm_version/llvm.hpp"
#include "codegen/base/memory_calls.hpp"
#include "codegen/optimize/optimize.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace kiln {
using namespace llvm;
using detail::Conditions;
namespace {

// InstCombine is left out: it hides the shape of index arithmetic.
constexpr StringLiteral simplification =
    "sroa,early-cse<memssa>,simplifycfg,loop(loop-rotate,loop-unroll-full),sroa,"
    "early-cse<memssa>,instsimplify,simplifycfg,adce";

constexpr unsigned mostLanes = 16;
/// An item that computes more than this hides its accesses anyway.
constexpr unsigned mostWorkPerItem = 400;
/// A thread's bytes in one array, and its instructions. More would cost registers and instruction cache.
constexpr int64_t mostBytesPerThread = 64;
constexpr unsigned mostWorkPerThread = 1600;
/// Each lane has its own private arrays, and drivers limit a thread's.
constexpr uint64_t mostPrivateBytes = 1024;
/// A narrow access with gaps between threads costs this many times one without.
constexpr unsigned gapPenalty = 3;

unsigned workOf(const Function &body) {
  constexpr unsigned mathCall = 30;
  unsigned work = 0;
  for (const Instruction &instruction : instructions(body))
    work += isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) && !builtinOf(&instruction)
                ? mathCall
                : 1;
  return work;
}

uint64_t privateBytesOf(Function &function) {
  uint64_t bytes = 0;
  for (const AllocaInst *slot : collect<AllocaInst>(function))
    bytes += *slot->getAllocationSize(function.getDataLayout());
  return bytes;
}

/// The parameter that stands for the id in dimension 0. A plain range has no use for it.
Argument &itemOf(Function &body) { return *findParam(body, {ParamKind::Start}); }

/// A copy of the kernel for one item of a plain range with dense views.
Function &makeBody(Unit &unit, const Conditions &when) {
  ValueToValueMapTy copies;
  Function &body = *CloneFunction(&generalEntry(unit.module), copies);
  unmarkEntry(body);
  bindValues(body, when);
  for (Argument &parameter : body.args())
    if (const ParamLabel label = labelOf(parameter); label.kind == ParamKind::Stride && label.index == 0)
      parameter.replaceAllUsesWith(
          ConstantInt::get(parameter.getType(), unit.source.signature.args[label.arg].size));
  lowerBuiltins(body, [&](IRBuilder<> &builder, Builtin builtin, CallInst &call) -> Value * {
    if (builtin != Builtin::GlobalId)
      return nullptr;
    Value *dimension = call.getArgOperand(0);
    if (const auto *known = dyn_cast<ConstantInt>(dimension))
      return known->isZero() ? &itemOf(body) : nullptr;
    return builder.CreateSelect(builder.CreateIsNull(dimension), &itemOf(body), builder.Insert(call.clone()));
  });
  FunctionPipeline(unit, "sroa").run(body);
  for (MemIntrinsic *call : collect<MemIntrinsic>(body))
    expandIfShort(*call);
  FunctionPipeline(unit, simplification).run(body);
  return body;
}

struct Choice {
  unsigned lanes = 0;
  AccessPlan plan;
  std::string obstacle; ///< Why there are not more lanes than one.
};

/// The accesses that one item costs.
double costOf(const AccessPlan &plan, unsigned lanes) {
  double wide = 0;
  for (const AccessGroup &group : plan.groups)
    wide += static_cast<double>(group.pieces.size());
  return wide / lanes + plan.strided * (lanes > 1 ? gapPenalty : 1) + plan.scattered;
}

Choice chooseLanes(const Unit &unit, Function &body, const LaneAnalysis &analysis, const Conditions &when) {
  const auto planFor = [&](unsigned lanes) {
    return planAccesses(unit, itemOf(body), analysis, lanes, when);
  };
  const unsigned work = workOf(body);
  Choice best{1, planFor(1), "its accesses do not lie side by side from one item to the next"};
  if (any_of(analysis.segments, [](const LaneAnalysis::Segment &segment) { return segment.loops; }))
    best.obstacle = "each item runs a loop, and fewer threads would hide less latency";
  else if (work > mostWorkPerItem)
    best.obstacle = "each item computes too much for its accesses to matter";
  else
    for (unsigned lanes = 2; lanes <= mostLanes && lanes * work <= mostWorkPerThread; lanes *= 2) {
      const AccessPlan plan = planFor(lanes);
      const bool fits = all_of(plan.groups, [&](const AccessGroup &group) {
        return std::abs(group.stride) * lanes <= mostBytesPerThread;
      });
      // Once the narrowest array has the widest access, more lanes only spread each access over more lines.
      const bool widens = any_of(plan.groups, [&](const AccessGroup &group) {
        return group.stride != 0 && std::abs(group.stride) * lanes < 32;
      });
      if (fits && widens && costOf(plan, lanes) < 0.9 * costOf(best.plan, best.lanes))
        best = {lanes, plan, ""};
    }
  constexpr unsigned forcedLanes = 4;
  if (unit.options.coarsening == Coarsening::Always && best.lanes == 1)
    best = {forcedLanes, planFor(forcedLanes), ""};
  return best;
}

CallInst *callBody(IRBuilder<> &builder, Function &body, Value *item) {
  SmallVector<Value *> arguments(make_pointer_range(builder.GetInsertBlock()->getParent()->args()));
  arguments[itemOf(body).getArgNo()] = item;
  return builder.CreateCall(&body, arguments);
}

/// Fills `version`: a thread whose items are all inside runs them side by side, and any other one by one.
void assemble(Function &version, Function &single, Function &interior, ArrayRef<Assumption> assumptions,
              unsigned lanes, function_ref<void()> jam) {
  DISubprogram *scope = version.getSubprogram();
  version.deleteBody();
  version.setSubprogram(scope);
  IRBuilder<> builder(BasicBlock::Create(version.getContext(), "", &version));
  if (scope)
    builder.SetCurrentDebugLocation(DILocation::get(version.getContext(), scope->getLine(), 0, scope));
  builder.SetInsertPoint(builder.CreateRetVoid());

  Value *first =
      builder.CreateMul(callBuiltin(builder, Builtin::GlobalId, 0U), builder.getInt64(lanes), "", true, true);
  Value *left = builder.CreateNUWSub(callBuiltin(builder, Builtin::GlobalSize, 0U), first);
  Value *inside = emitTests(builder, assumptions, itemOf(interior), first, lanes);
  if (lanes > 1)
    inside = builder.CreateAnd(builder.CreateICmpUGE(left, builder.getInt64(lanes)), inside);
  Value *count = builder.CreateBinaryIntrinsic(Intrinsic::umin, left, builder.getInt64(lanes));
  jam();

  Instruction *together = nullptr;
  Instruction *apart = nullptr;
  SplitBlockAndInsertIfThenElse(inside, builder.GetInsertPoint(), &together, &apart);
  builder.SetInsertPoint(together);
  CallInst *fast = callBody(builder, interior, first);
  const auto [loop, lane] = SplitBlockAndInsertSimpleForLoop(count, compat::position(apart));
  builder.SetInsertPoint(loop);
  builder.SetCurrentDebugLocation(fast->getDebugLoc());
  CallInst *slow = callBody(builder, single, builder.CreateAdd(first, lane, "", true, true));

  // Few threads take the loop, so it stays small.
  LLVMContext &context = version.getContext();
  MDNode *hints = MDNode::getDistinct(
      context, {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
  hints->replaceOperandWith(0, hints);
  slow->getParent()->getTerminator()->setMetadata(LLVMContext::MD_loop, hints);
  for (CallInst *call : {fast, slow}) {
    InlineFunctionInfo info;
    InlineFunction(*call, info);
  }
}

} // namespace

unsigned addCoarsenedVersion(Unit &unit, const Conditions &when, unsigned lanes) {
  const auto decline = [&](const std::string &reason) {
    unit.remarks.push_back("is not coarsened: " + reason);
    return 1U;
  };
  if (unit.traits.grouped)
    return decline("it uses its group, so the compiler cannot choose which items share a thread");
  if (unit.traits.prints && unit.options.coarsening != Coarsening::Always)
    return decline("it prints");
  if (privateBytesOf(generalEntry(unit.module)) > mostPrivateBytes)
    return decline("its private arrays are too large to have several of");

  Function &single = makeBody(unit, when);
  unit.entries.front().preferredGroup = chooseGroupShape(itemOf(single), 1);
  ValueToValueMapTy copies;
  Function &interior = *CloneFunction(&single, copies);
  const auto discard = make_scope_exit([&] {
    single.eraseFromParent();
    interior.eraseFromParent();
  });
  const std::vector<Assumption> assumptions = assumeInterior(interior, itemOf(interior));
  for (BasicBlock &block : make_early_inc_range(interior))
    MergeBlockIntoPredecessor(&block);
  const std::optional<LaneAnalysis> analysis = LaneAnalysis::of(interior, itemOf(interior));
  if (!analysis)
    return decline("it has a loop that never ends");

  Choice choice = lanes == 0 ? chooseLanes(unit, interior, *analysis, when)
                             : Choice{lanes, planAccesses(unit, itemOf(interior), *analysis, lanes, when),
                                      "the tuning file says so"};
  if (choice.lanes == 1)
    decline(choice.obstacle);
  else
    unit.remarks.push_back("runs " + std::to_string(choice.lanes) + " items in each thread");
  // One item's own fields may still merge into wide accesses.
  if (choice.lanes == 1 && choice.plan.groups.empty())
    return 1;

  choice.plan.when.ask(detail::ConditionKind::NoOverlap);
  // The bodies take views to be dense, which the stub tests along with the alignment.
  if (any_of(unit.source.signature.args,
             [](const detail::Argument &each) { return each.kind == detail::ArgKind::View; }))
    choice.plan.when.askAtLeast(detail::ConditionKind::Alignment, 2);
  Function &version = addVersion(unit, generalEntry(unit.module), choice.plan.when);
  planOf(version, unit).itemsPerThread[0] = choice.lanes;
  planOf(version, unit).preferredGroup = chooseGroupShape(itemOf(single), choice.lanes);
  assemble(version, single, interior, assumptions, choice.lanes,
           [&] { jamLanes(itemOf(interior), *analysis, choice.plan, choice.lanes); });
  return choice.lanes;
}

} // namespace kiln
