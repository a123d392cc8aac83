#include "codegen/ir.hpp"
#include "codegen/prepare/prepare.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

namespace kiln {
using namespace llvm;
namespace {

using Callees = SmallSetVector<Function *, 8>;

void addTableEntries(Constant &table, const FunctionType *type, Callees &callees) {
  if (auto *function = dyn_cast<Function>(&table)) {
    if (function->getFunctionType() == type)
      callees.insert(function);
  } else if (!isa<GlobalValue>(table)) {
    for (const Use &entry : table.operands())
      addTableEntries(cast<Constant>(*entry), type, callees);
  }
}

/// Every function that the call may reach; none if that is not known.
Callees possibleCallees(const CallInst &call) {
  Callees callees;
  SmallVector<const Value *> sources;
  getUnderlyingObjects(call.getCalledOperand(), sources, nullptr, 0);
  for (const Value *source : sources) {
    if (isa<Function, ConstantPointerNull, UndefValue>(source)) {
      addTableEntries(*const_cast<Constant *>(cast<Constant>(source)), call.getFunctionType(), callees);
      continue;
    }
    const auto *load = dyn_cast<LoadInst>(source);
    if (!load)
      return {};
    SmallVector<const Value *> tables;
    getUnderlyingObjects(load->getPointerOperand(), tables, nullptr, 0);
    for (const Value *object : tables) {
      const auto *table = dyn_cast<GlobalVariable>(object);
      if (!table || !table->isConstant() || !table->hasInitializer())
        return {};
      addTableEntries(*const_cast<Constant *>(table->getInitializer()), call.getFunctionType(), callees);
    }
  }
  return callees;
}

} // namespace

bool resolveIndirectCalls(Function &function) {
  bool changed = false;
  for (CallInst *call : collect<CallInst>(function)) {
    if (!call->isIndirectCall())
      continue;
    const Callees callees = possibleCallees(*call);
    if (callees.empty())
      continue;
    for (Function *callee : drop_end(callees))
      promoteCallWithIfThenElse(*call, callee);
    call->setCalledOperand(callees.back());
    changed = true;
  }
  return changed;
}

Error numberFunctions(Unit &unit) {
  // Even numbers, because the low bit of a pointer to a member says that it is virtual.
  uint64_t number = 0;
  const auto numbered = [&](const GlobalValue &value) {
    return ConstantExpr::getIntToPtr(ConstantInt::get(Type::getInt64Ty(value.getContext()), number += 2),
                                     value.getType());
  };
  for (Function &function : unit.module)
    if (function.hasAddressTaken())
      function.replaceUsesWithIf(numbered(function), [](const Use &use) {
        const auto *call = dyn_cast<CallBase>(use.getUser());
        return !call || !call->isCallee(&use);
      });
  // Virtual tables name their class's type information, which refers to the C++ runtime.
  for (GlobalVariable &global : unit.module.globals())
    if (global.getName().starts_with("_ZTI"))
      global.replaceAllUsesWith(numbered(global));
  return Error::success();
}

} // namespace kiln
