// An integer of an illegal width becomes "limbs": one of 32 bits if it fits, otherwise as many of 64 bits as
// it needs, lowest first. The bits above its width are always zero.
#include "codegen/base/rewriter.hpp"
#include "codegen/legalize/legalize.hpp"

namespace kiln {
using namespace llvm;
namespace {

class IntegerLegalizer final : public Rewriter {
public:
  explicit IntegerLegalizer(LLVMContext &context) : Rewriter(context, "legalize-integers") {}

private:
  bool affects(Type *type) const override {
    return type->isIntegerTy() && !is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
  }

  PartTypes partTypes(Type *type) override {
    const unsigned width = type->getIntegerBitWidth();
    return PartTypes(divideCeil(width, 64), builder.getIntNTy(width <= 32 ? 32 : 64));
  }

  Parts split(Constant &constant) override {
    const APInt &value = cast<ConstantInt>(constant).getValue();
    Parts limbs;
    for (Type *type : partTypes(constant.getType()))
      limbs.push_back(ConstantInt::get(type, value.getRawData()[limbs.size()]));
    return limbs;
  }

  std::optional<Parts> rewrite(Instruction &instruction) override {
    Type *type = instruction.getType();
    Value *first = instruction.getOperand(0);
    switch (const unsigned opcode = instruction.getOpcode()) {
    case Instruction::Load:
      return load(cast<LoadInst>(instruction));
    case Instruction::Store:
      return store(cast<StoreInst>(instruction));
    case Instruction::ICmp:
      return Parts{compare(cast<ICmpInst>(instruction))};
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
      return resize(limbsOf(first, opcode == Instruction::SExt), type, opcode == Instruction::SExt);
    case Instruction::UIToFP:
    case Instruction::SIToFP:
      if (partsOf(first).size() > 1)
        return std::nullopt;
      [[fallthrough]];
    case Instruction::IntToPtr:
      return Parts{builder.CreateCast(cast<CastInst>(instruction).getOpcode(),
                                      limbsOf(first, opcode == Instruction::SIToFP).front(), type)};
    case Instruction::FPToUI:
    case Instruction::FPToSI:
      if (partTypes(type).size() > 1)
        return std::nullopt;
      [[fallthrough]];
    case Instruction::PtrToInt:
      return resize(
          {builder.CreateCast(cast<CastInst>(instruction).getOpcode(), first, partTypes(type).front())}, type,
          false);
    default:
      if (auto *operation = dyn_cast<BinaryOperator>(&instruction))
        if (const std::optional<Parts> result = compute(*operation))
          return masked(*result, type);
      return std::nullopt;
    }
  }

  /// With `isSigned`, the bits above the width repeat the sign.
  Parts limbsOf(Value *value, bool isSigned) {
    Parts limbs = partsOf(value);
    const unsigned spare = spareBits(limbs, value->getType());
    if (isSigned && spare != 0)
      limbs.back() = builder.CreateAShr(builder.CreateShl(limbs.back(), spare), spare);
    return limbs;
  }

  static unsigned spareBits(const Parts &limbs, Type *type) {
    return limbs.size() * limbs.back()->getType()->getIntegerBitWidth() - type->getIntegerBitWidth();
  }

  Parts masked(Parts limbs, Type *type) {
    const unsigned bits = limbs.back()->getType()->getIntegerBitWidth();
    if (const unsigned spare = spareBits(limbs, type))
      limbs.back() = builder.CreateAnd(limbs.back(), APInt::getLowBitsSet(bits, bits - spare));
    return limbs;
  }

  Parts resize(Parts limbs, Type *type, bool isSigned) {
    const PartTypes types = affects(type) ? partTypes(type) : PartTypes{type};
    limbs.front() = builder.CreateIntCast(limbs.front(), types.front(), isSigned);
    if (limbs.size() < types.size())
      limbs.resize(types.size(), isSigned ? builder.CreateAShr(limbs.back(), 63) : builder.getInt64(0));
    limbs.truncate(types.size());
    return masked(limbs, type);
  }

  /// Calls `visit(offset, bytes)` for the pieces in which an integer is accessed.
  static void forEachPiece(Type *type, function_ref<void(unsigned, unsigned)> visit) {
    const unsigned size = divideCeil(type->getIntegerBitWidth(), 8);
    for (unsigned offset = 0, bytes = 0; offset < size; offset += bytes)
      visit(offset, bytes = bit_floor(std::min(size - offset, 8U)));
  }

  Parts load(const LoadInst &whole) {
    Parts limbs = split(*Constant::getNullValue(whole.getType()));
    forEachPiece(whole.getType(), [&](unsigned offset, unsigned bytes) {
      Value *&limb = limbs[offset / 8];
      Value *piece =
          builder.CreateZExt(loadPart(whole, builder.getIntNTy(bytes * 8), offset), limb->getType());
      limb = offset % 8 == 0 ? piece : builder.CreateOr(limb, builder.CreateShl(piece, offset % 8 * 8));
    });
    return masked(limbs, whole.getType());
  }

  Parts store(StoreInst &whole) {
    const Parts limbs = partsOf(whole.getValueOperand());
    forEachPiece(whole.getValueOperand()->getType(), [&](unsigned offset, unsigned bytes) {
      Value *piece = builder.CreateLShr(limbs[offset / 8], offset % 8 * 8);
      storePart(whole, builder.CreateTrunc(piece, builder.getIntNTy(bytes * 8)), offset);
    });
    return {};
  }

  /// The highest limb that differs decides, and only the top one has a sign.
  Value *compare(const ICmpInst &comparison) {
    const Parts a = limbsOf(comparison.getOperand(0), comparison.isSigned());
    const Parts b = limbsOf(comparison.getOperand(1), comparison.isSigned());
    Value *result = nullptr;
    for (size_t i = 0; i < a.size(); ++i) {
      Value *here = builder.CreateICmp(
          i + 1 == a.size() ? comparison.getPredicate() : comparison.getUnsignedPredicate(), a[i], b[i]);
      result = result ? builder.CreateSelect(builder.CreateICmpEQ(a[i], b[i]), result, here) : here;
    }
    return result;
  }

  std::optional<Parts> compute(const BinaryOperator &operation) {
    const Instruction::BinaryOps opcode = operation.getOpcode();
    const bool dividesSigned = opcode == Instruction::SDiv || opcode == Instruction::SRem;
    Parts a = limbsOf(operation.getOperand(0), dividesSigned || opcode == Instruction::AShr);
    const Parts b = limbsOf(operation.getOperand(1), dividesSigned);
    if (a.size() == 1 || operation.isBitwiseLogicOp()) {
      for (size_t i = 0; i < a.size(); ++i)
        a[i] = builder.CreateBinOp(opcode, a[i], b[i]);
      return a;
    }
    if (opcode == Instruction::Add || opcode == Instruction::Sub)
      return addOrSubtract(opcode, a, b);
    if (opcode == Instruction::Mul)
      return multiply(a, b);
    if (operation.isShift())
      return shift(opcode, a, b.front());
    return std::nullopt;
  }

  Parts addOrSubtract(Instruction::BinaryOps opcode, Parts a, const Parts &b) {
    Value *carry = builder.getInt64(0);
    for (size_t i = 0; i < a.size(); ++i) {
      Value *partial = builder.CreateBinOp(opcode, a[i], b[i]);
      Value *total = builder.CreateBinOp(opcode, partial, carry);
      const auto wrapped = opcode == Instruction::Add ? CmpInst::ICMP_ULT : CmpInst::ICMP_UGT;
      Value *early = builder.CreateICmp(wrapped, partial, a[i]);
      carry = builder.CreateZExt(builder.CreateOr(early, builder.CreateICmp(wrapped, total, partial)),
                                 builder.getInt64Ty());
      a[i] = total;
    }
    return a;
  }

  Value *highProduct(Value *a, Value *b) {
    const auto low = [&](Value *value) { return builder.CreateAnd(value, 0xffffffff); };
    const auto high = [&](Value *value) { return builder.CreateLShr(value, 32); };
    Value *aLow = low(a);
    Value *aHigh = high(a);
    Value *bLow = low(b);
    Value *bHigh = high(b);
    Value *first = high(builder.CreateMul(aLow, bLow));
    first = builder.CreateAdd(first, builder.CreateMul(aHigh, bLow));
    Value *second = low(first);
    second = builder.CreateAdd(second, builder.CreateMul(aLow, bHigh));
    Value *result = builder.CreateMul(aHigh, bHigh);
    result = builder.CreateAdd(result, high(first));
    return builder.CreateAdd(result, high(second));
  }

  Parts multiply(const Parts &a, const Parts &b) {
    const Parts zero(a.size(), builder.getInt64(0));
    Parts result = zero;
    for (size_t i = 0; i < a.size(); ++i) {
      Parts lows = zero;
      Parts highs = zero;
      for (size_t j = 0; i + j < a.size(); ++j) {
        lows[i + j] = builder.CreateMul(a[i], b[j]);
        if (i + j + 1 < a.size())
          highs[i + j + 1] = highProduct(a[i], b[j]);
      }
      result = addOrSubtract(Instruction::Add, addOrSubtract(Instruction::Add, result, lows), highs);
    }
    return result;
  }

  /// Moves whole limbs first, and then bits. A left shift is a right shift of the reversed limbs.
  Parts shift(Instruction::BinaryOps opcode, Parts limbs, Value *count) {
    const bool left = opcode == Instruction::Shl;
    Value *fill = opcode == Instruction::AShr ? builder.CreateAShr(limbs.back(), 63) : builder.getInt64(0);
    if (left)
      std::reverse(limbs.begin(), limbs.end());
    const auto at = [&](size_t i) { return i < limbs.size() ? limbs[i] : fill; };
    for (size_t step = 1; step < limbs.size(); step *= 2) {
      Value *moves = builder.CreateIsNotNull(builder.CreateAnd(count, step * 64));
      for (size_t i = 0; i < limbs.size(); ++i)
        limbs[i] = builder.CreateSelect(moves, at(i + step), limbs[i]);
    }
    Value *bits = builder.CreateAnd(count, 63);
    Value *rest = builder.CreateXor(bits, 63);
    const auto along = left ? Instruction::Shl : Instruction::LShr;
    const auto against = left ? Instruction::LShr : Instruction::Shl;
    for (size_t i = 0; i < limbs.size(); ++i) {
      Value *incoming =
          builder.CreateBinOp(against, builder.CreateBinOp(against, at(i + 1), builder.getInt64(1)), rest);
      limbs[i] = builder.CreateOr(builder.CreateBinOp(along, limbs[i], bits), incoming);
    }
    if (left)
      std::reverse(limbs.begin(), limbs.end());
    return limbs;
  }
};

} // namespace

Error legalizeIntegers(Unit &unit) { return IntegerLegalizer(unit.module.getContext()).run(unit.module); }

} // namespace kiln
