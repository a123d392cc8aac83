#include "codegen/base/memory_calls.hpp"
#include "codegen/base/llvm_version/llvm.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kiln {
using namespace llvm;
namespace {

constexpr uint64_t mostUnrolledPieces = 16;

/// The widest access that the call's alignments allow.
uint64_t widestPiece(const MemIntrinsic &call) {
  Align align = call.getDestAlign().valueOrOne();
  if (const auto *transfer = dyn_cast<MemTransferInst>(&call))
    align = std::min(align, transfer->getSourceAlign().valueOrOne());
  return std::min<uint64_t>(align.value(), sizeof(uint64_t));
}

Value *readPiece(IRBuilder<> &builder, MemIntrinsic &call, uint64_t bytes, Value *offset) {
  Type *type = builder.getIntNTy(bytes * 8);
  if (auto *fill = dyn_cast<MemSetInst>(&call))
    return builder.CreateMul(builder.CreateZExt(fill->getValue(), type),
                             builder.getInt(APInt::getSplat(bytes * 8, APInt(8, 1))));
  return builder.CreateAlignedLoad(
      type, builder.CreateInBoundsPtrAdd(cast<MemTransferInst>(call).getRawSource(), offset), Align(bytes),
      call.isVolatile());
}

void writePiece(IRBuilder<> &builder, MemIntrinsic &call, Value *piece, Value *offset) {
  builder.CreateAlignedStore(piece, builder.CreateInBoundsPtrAdd(call.getRawDest(), offset),
                             Align(piece->getType()->getIntegerBitWidth() / 8), call.isVolatile());
}

/// Reads everything before it writes anything, which also serves ranges that overlap.
void unroll(MemIntrinsic &call, uint64_t length) {
  IRBuilder<> builder(&call);
  SmallVector<std::pair<Value *, Value *>> pieces;
  for (uint64_t offset = 0; offset < length;) {
    const uint64_t bytes = std::min(widestPiece(call), bit_floor(length - offset));
    pieces.emplace_back(readPiece(builder, call, bytes, builder.getInt64(offset)), builder.getInt64(offset));
    offset += bytes;
  }
  for (const auto &[piece, offset] : pieces)
    writePiece(builder, call, piece, offset);
}

void loop(MemIntrinsic &call) {
  const unsigned evenness = computeKnownBits(call.getLength(), call.getDataLayout()).countMinTrailingZeros();
  const uint64_t bytes = std::min(widestPiece(call), uint64_t{1} << std::min(evenness, 3U));
  IRBuilder<> builder(&call);
  Value *count =
      builder.CreateLShr(builder.CreateZExt(call.getLength(), builder.getInt64Ty()), Log2_64(bytes));
  auto *move = dyn_cast<MemMoveInst>(&call);
  Value *backwards = move ? builder.CreateICmpUGT(move->getRawDest(), move->getRawSource()) : nullptr;

  Instruction *nonEmpty = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), &call, false);
  auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, compat::position(nonEmpty));
  builder.SetInsertPoint(body);
  if (backwards)
    index = builder.CreateSelect(backwards, builder.CreateAdd(count, builder.CreateNot(index)), index);
  Value *offset = builder.CreateShl(index, Log2_64(bytes));
  writePiece(builder, call, readPiece(builder, call, bytes, offset), offset);
}

} // namespace

bool expandIfShort(MemIntrinsic &call) {
  const auto *length = dyn_cast<ConstantInt>(call.getLength());
  if (!length || length->getZExtValue() > mostUnrolledPieces * widestPiece(call))
    return false;
  unroll(call, length->getZExtValue());
  call.eraseFromParent();
  return true;
}

Error expandMemoryCalls(Unit &unit) {
  for (MemIntrinsic *call : collect<MemIntrinsic>(unit.module))
    if (!expandIfShort(*call)) {
      loop(*call);
      call->eraseFromParent();
    }
  return Error::success();
}

} // namespace kiln
