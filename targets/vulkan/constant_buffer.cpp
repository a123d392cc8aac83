// A shader's own constants are a Private variable, of which drivers give each item a copy. A launcher can put
// them into a buffer instead, and give its address in two specialization constants.
#include "targets/vulkan/passes.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kiln::vulkan {
using namespace llvm;
namespace {

/// Up to this size a driver keeps the constants in registers or in its instructions.
constexpr uint64_t mostInlineBytes = 64;

void offerBuffer(LoadInst &load) {
  auto *element = cast<CallInst>(load.getPointerOperand());
  IRBuilder<> builder(&load);
  const auto half = [&](Specialized which) {
    return builder.CreateZExt(readConstant(builder, which), builder.getInt64Ty());
  };
  Value *low = half(Specialized::ConstantsLow);
  Value *start = builder.CreateOr(low, builder.CreateShl(half(Specialized::ConstantsHigh), 32));
  Instruction *inBuffer = nullptr;
  Instruction *inShader = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIsNotNull(start), &load, &inBuffer, &inShader);

  builder.SetInsertPoint(&load);
  PHINode *result = builder.CreatePHI(load.getType(), 2);
  load.replaceAllUsesWith(result);
  load.moveBefore(inShader);
  load.setOperand(0, IRBuilder<>(&load).Insert(element->clone()));
  result->addIncoming(&load, load.getParent());

  builder.SetInsertPoint(inBuffer);
  Value *array = builder.CreateIntToPtr(start, builder.getPtrTy(GlobalSpace));
  Value *index = builder.CreateZExt(element->getArgOperand(1), builder.getInt64Ty());
  LoadInst *word = builder.CreateLoad(load.getType(), builder.CreateGEP(load.getType(), array, index));
  word->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  result->addIncoming(word, word->getParent());
}

} // namespace

Error offerConstantBuffer(Unit &unit) {
  for (LoadInst *load : collect<LoadInst>(unit.module)) {
    if (accessedSpace(*load) != ConstantSpace)
      continue;
    const auto *array = cast<GlobalVariable>(cast<CallInst>(load->getPointerOperand())->getArgOperand(0));
    if (unit.module.getDataLayout().getTypeAllocSize(array->getValueType()) > mostInlineBytes)
      offerBuffer(*load);
  }
  return Error::success();
}

} // namespace kiln::vulkan
