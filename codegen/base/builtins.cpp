#include "codegen/base/ir.hpp"

namespace kiln {
using namespace llvm;
namespace {

enum class Effect : std::uint8_t {
  Pure,
  Collective,   ///< Needs the same items at the call, and touches no memory.
  Synchronizes, ///< Needs the same items at the call, and orders memory.
  Opaque,
  Ends,
};

struct BuiltinInfo {
  StringLiteral name;
  unsigned resultBits; ///< 0 for none. A builtin that returns a pointer is never called by a pass.
  Effect effect;
};

/// In Builtin's order.
constexpr BuiltinInfo builtinTable[] = {
    {"global_id", 64, Effect::Pure},
    {"global_size", 64, Effect::Pure},
    {"local_id", 64, Effect::Pure},
    {"local_size", 64, Effect::Pure},
    {"group_id", 64, Effect::Pure},
    {"group_count", 64, Effect::Pure},
    {"subgroup_lane", 32, Effect::Pure},
    {"subgroup_size", 32, Effect::Pure},
    {"subgroup_id", 32, Effect::Pure},
    {"subgroup_count", 32, Effect::Pure},
    {"subgroup_shuffle", 32, Effect::Collective},
    {"subgroup_ballot", 64, Effect::Collective},
    {"dynamic_local", 0, Effect::Pure},
    {"dynamic_local_bytes", 64, Effect::Pure},
    {"barrier", 0, Effect::Synchronizes},
    {"fence", 0, Effect::Opaque},
    {"scoped", 0, Effect::Pure},
    {"print", 0, Effect::Opaque},
    {"fail", 0, Effect::Ends},
    {"stop", 0, Effect::Ends},
    {"dispatch_id", 64, Effect::Pure},
    {"dispatch_group", 64, Effect::Pure},
    {"subgroup_barrier", 0, Effect::Synchronizes},
    {"hide", 32, Effect::Collective},
};

const BuiltinInfo &infoOf(Builtin builtin) { return builtinTable[static_cast<unsigned>(builtin)]; }

} // namespace

std::optional<Builtin> builtinOf(const Function &function) {
  if (StringRef name = function.getName(); name.consume_front("__kiln_"))
    for (const auto &[index, info] : enumerate(builtinTable))
      if (info.name == name)
        return static_cast<Builtin>(index);
  return std::nullopt;
}

std::optional<Builtin> builtinOf(const Value *call) {
  const auto *instruction = dyn_cast<CallInst>(call);
  const Function *callee = instruction ? instruction->getCalledFunction() : nullptr;
  return callee ? builtinOf(*callee) : std::nullopt;
}

bool isWait(const Instruction &instruction) {
  return is_contained(
      {Builtin::Barrier, Builtin::SubgroupBarrier, Builtin::SubgroupShuffle, Builtin::SubgroupBallot},
      builtinOf(&instruction));
}

Value *rankInGroup(IRBuilderBase &builder) {
  const auto query = [&](Builtin what, unsigned d) {
    return builder.CreateTrunc(callBuiltin(builder, what, d), builder.getInt32Ty());
  };
  Value *rank = query(Builtin::LocalId, 2);
  for (const unsigned d : {1U, 0U}) {
    Value *rows = builder.CreateMul(rank, query(Builtin::LocalSize, d));
    rank = builder.CreateAdd(rows, query(Builtin::LocalId, d));
  }
  return rank;
}

void describeBuiltin(Function &declaration, Builtin builtin) {
  declaration.setDoesNotThrow();
  declaration.addFnAttr(Attribute::NoFree);
  switch (infoOf(builtin).effect) {
  case Effect::Pure:
    declaration.setDoesNotAccessMemory();
    declaration.setWillReturn();
    declaration.setSpeculatable();
    declaration.setNoSync();
    declaration.setNotConvergent();
    break;
  case Effect::Collective:
    declaration.setOnlyAccessesInaccessibleMemory();
    [[fallthrough]];
  case Effect::Synchronizes:
    declaration.setConvergent();
    declaration.setWillReturn();
    declaration.addFnAttr(Attribute::NoMerge);
    break;
  case Effect::Ends:
    declaration.setDoesNotReturn();
    declaration.addFnAttr(Attribute::Cold);
    [[fallthrough]];
  case Effect::Opaque:
    declaration.addFnAttr(Attribute::NoMerge);
    break;
  }
}

CallInst *callBuiltin(IRBuilderBase &builder, Builtin builtin, ArrayRef<Value *> arguments) {
  const BuiltinInfo &info = infoOf(builtin);
  CallInst *call =
      callNamed(builder, "__kiln_" + info.name,
                info.resultBits ? builder.getIntNTy(info.resultBits) : builder.getVoidTy(), arguments, false);
  describeBuiltin(*call->getCalledFunction(), builtin);
  return call;
}

CallInst *callBuiltin(IRBuilderBase &builder, Builtin builtin, unsigned dimension) {
  return callBuiltin(builder, builtin, {builder.getInt32(dimension)});
}

void lowerBuiltins(Function &function, function_ref<Value *(IRBuilder<> &, Builtin, CallInst &)> lower) {
  for (CallInst *call : collect<CallInst>(function))
    if (const std::optional<Builtin> builtin = builtinOf(call)) {
      IRBuilder<> builder(call);
      if (Value *replacement = lower(builder, *builtin, *call))
        replaceAndErase(*call, replacement);
    }
}

} // namespace kiln
