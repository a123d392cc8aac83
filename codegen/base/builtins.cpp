#include "codegen/base/ir.hpp"

namespace kiln {
using namespace llvm;
namespace {

using Among = BuiltinInfo::Among;
using Effect = BuiltinInfo::Effect;
using Result = BuiltinInfo::Result;

#define KILN_BUILTIN_INFO(name, symbol, result, effect, waitsFor, sameIn, need, query)                       \
  {symbol,        Result::result,          Effect::effect,           Among::waitsFor,                        \
   Among::sameIn, BuiltinInfo::Need::need, BuiltinInfo::Query::query},
constexpr BuiltinInfo builtinTable[] = {KILN_BUILTINS(KILN_BUILTIN_INFO)};
#undef KILN_BUILTIN_INFO

Type *resultType(IRBuilderBase &builder, Result result) {
  if (result == Result::Void)
    return builder.getVoidTy();
  if (result == Result::Pointer)
    return builder.getPtrTy();
  return builder.getIntNTy(result == Result::Word ? 32 : 64);
}

} // namespace

const BuiltinInfo &infoOf(Builtin builtin) { return builtinTable[static_cast<unsigned>(builtin)]; }

std::optional<Builtin> builtinOf(const Function &function) {
  if (StringRef name = function.getName(); name.consume_front("__kiln_"))
    for (const auto &[index, info] : enumerate(builtinTable))
      if (info.symbol == name)
        return static_cast<Builtin>(index);
  return std::nullopt;
}

std::optional<Builtin> builtinOf(const Value *call) {
  const auto *instruction = dyn_cast<CallInst>(call);
  const Function *callee = instruction ? instruction->getCalledFunction() : nullptr;
  return callee ? builtinOf(*callee) : std::nullopt;
}

bool isWait(const Instruction &instruction) {
  const std::optional<Builtin> builtin = builtinOf(&instruction);
  return builtin && infoOf(*builtin).waitsFor != Among::Item;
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
  const BuiltinInfo &info = infoOf(builtin);
  if (info.effect == Effect::None) {
    declaration.setDoesNotAccessMemory();
    declaration.setWillReturn();
    declaration.setSpeculatable();
    declaration.setNoSync();
    declaration.setNotConvergent();
    return;
  }
  declaration.addFnAttr(Attribute::NoMerge);
  if (info.effect == Effect::Pinned)
    declaration.setOnlyAccessesInaccessibleMemory();
  if (info.effect == Effect::Pinned || info.waitsFor != Among::Item) {
    declaration.setConvergent();
    declaration.setWillReturn();
  }
  if (info.effect == Effect::Ends) {
    declaration.setDoesNotReturn();
    declaration.addFnAttr(Attribute::Cold);
  }
}

CallInst *callBuiltin(IRBuilderBase &builder, Builtin builtin, ArrayRef<Value *> arguments) {
  const BuiltinInfo &info = infoOf(builtin);
  CallInst *call =
      callNamed(builder, "__kiln_" + info.symbol, resultType(builder, info.result), arguments, false);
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
