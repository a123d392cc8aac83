#include "codegen/lower/lower.hpp"
#include "targets/vulkan/passes.hpp"

#include <spirv/unified1/spirv.hpp>

namespace kiln::vulkan {
using namespace llvm;
namespace {

Value *readInput(IRBuilder<> &builder, spv::BuiltIn input, unsigned component = 0) {
  CallInst *call = callNamed(builder, inputCall, builder.getInt32Ty(),
                             {builder.getInt32(input), builder.getInt32(component)}, true);
  call->getCalledFunction()->setSpeculatable();
  return call;
}

Value *readId(IRBuilder<> &builder, Builtin builtin, unsigned dimension) {
  if (builtin == Builtin::LocalSize)
    return readConstant(builder, static_cast<Specialized>(dimension));
  return readInput(builder,
                   builtin == Builtin::LocalId ? spv::BuiltInLocalInvocationId : spv::BuiltInWorkgroupId,
                   dimension);
}

/// Vulkan's own SubgroupSize also counts lanes that hold no item, so this counts those that start.
Value *countLanes(Function &entry) {
  IRBuilder<> builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *lanes = callBuiltin(builder, Builtin::SubgroupBallot, {builder.getTrue()});
  return builder.CreateTrunc(builder.CreateUnaryIntrinsic(Intrinsic::ctpop, lanes), builder.getInt32Ty());
}

void lowerSubgroupInputs(Function &entry) {
  Value *size = nullptr;
  lowerBuiltins(entry, [&](IRBuilder<> &builder, Builtin builtin, CallInst &) -> Value * {
    switch (builtin) {
    case Builtin::SubgroupLane:
      return readInput(builder, spv::BuiltInSubgroupLocalInvocationId);
    case Builtin::SubgroupId:
      return readInput(builder, spv::BuiltInSubgroupId);
    case Builtin::SubgroupCount:
      return readInput(builder, spv::BuiltInNumSubgroups);
    case Builtin::SubgroupSize:
      return size = size ? size : countLanes(entry);
    default:
      return nullptr;
    }
  });
}

} // namespace

Value *readConstant(IRBuilderBase &builder, Specialized constant) {
  CallInst *call = callNamed(builder, constantCall, builder.getInt32Ty(),
                             {builder.getInt32(static_cast<unsigned>(constant))}, true);
  call->getCalledFunction()->setSpeculatable();
  return call;
}

Error lowerShaderInputs(Unit &unit) {
  for (Function *entry : entries(unit.module))
    lowerSubgroupInputs(*entry);
  if (unit.traits.usesDynamicLocal) {
    GlobalVariable &array = addDynamicLocalArray(unit.module);
    array.addAttribute(dynamicAttribute);
    lowerDynamicLocal(unit, [&](Function &) { return &array; });
  }
  return lowerShaderIds(unit);
}

Error lowerShaderIds(Unit &unit) { return lowerDispatchIds(unit, readId); }

} // namespace kiln::vulkan
