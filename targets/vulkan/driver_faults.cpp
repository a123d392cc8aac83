// Keeps shaders clear of each ShaderQuirk. A fault begins where the driver's optimizer recognizes a pattern,
// so one value of the pattern is combined with a zero that is known only at run time. Where the launcher says
// that the driver lacks the quirk, that zero is a constant. A workaround can go once
// test/conformance/kernels/driver_faults.cpp passes on that driver without it.
#include "targets/vulkan/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <spirv/unified1/spirv.hpp>

namespace kiln::vulkan {
using namespace llvm;
using namespace PatternMatch;
using detail::ShaderQuirk;
namespace {

/// Whether the value, or some of its bits, is compared.
bool isCompared(const Value &value) {
  return any_of(value.users(), [](const User *user) {
    const bool takesBits =
        isa<CastInst>(user) || is_contained({Instruction::LShr, Instruction::And}, Operator::getOpcode(user));
    return isa<ICmpInst>(user) || (takesBits && isCompared(*user));
  });
}

/// The driver cannot compile what it takes for an overflow check, of which a quotient may be part too. It
/// also miscomputes some sums of a 64-bit remainder and a constant.
bool isRiskyArithmetic(const Instruction &instruction) {
  if (instruction.isIntDivRem())
    return instruction.getType()->isIntegerTy(64) || !isa<Constant>(instruction.getOperand(1));
  return instruction.getOpcode() == Instruction::Mul && !isa<Constant>(instruction.getOperand(1)) &&
         isCompared(instruction);
}

const Value *withoutMasks(const Value *value) {
  const Value *inner = nullptr;
  while (match(value, m_And(m_Value(inner), m_Constant())) || match(value, m_ZExt(m_Value(inner))) ||
         match(value, m_Trunc(m_Value(inner))))
    value = inner;
  return value;
}

/// The driver drops a swap of two bytes, and leaves its result undefined. It also sees through private
/// arrays.
bool maySwapBytes(const Instruction &instruction) {
  const Value *shifted = nullptr;
  if (!match(&instruction, m_Shl(m_Value(shifted), m_SpecificInt(8))))
    return false;
  shifted = withoutMasks(shifted);
  if (const auto *load = dyn_cast<LoadInst>(shifted); load && accessedSpace(*load) == PrivateSpace)
    return true;
  SmallVector<const Value *> forms{shifted};
  while (!forms.empty())
    for (const Value *form = forms.pop_back_val(); const User *user : form->users()) {
      if (match(user, m_Shr(m_Specific(form), m_SpecificInt(8))))
        return true;
      if (user != shifted && withoutMasks(user) == shifted)
        forms.push_back(user);
    }
  return false;
}

/// The driver cannot compile a three-way comparison, which has a choice between two of -1, 0 and 1.
bool mayCompareThreeWays(const Instruction &instruction) {
  const auto isSign = [](const Value *arm) {
    return match(arm, m_CombineOr(m_One(), m_CombineOr(m_Zero(), m_AllOnes())));
  };
  const auto *choice = dyn_cast<SelectInst>(&instruction);
  const auto *test = choice ? dyn_cast<ICmpInst>(choice->getCondition()) : nullptr;
  if (!test || !choice->getType()->isIntegerTy() || choice->getType()->isIntegerTy(1) ||
      !isSign(choice->getTrueValue()) || !isSign(choice->getFalseValue()))
    return false;
  const Value *compared = test->getOperand(isa<Constant>(test->getOperand(0)) ? 1 : 0);
  return !isa<Constant>(compared) && count_if(compared->users(), IsaPred<ICmpInst>) > 1;
}

bool misleadsAsOperand(const Use &operand) {
  const auto &user = *cast<Instruction>(operand.getUser());
  const auto known = [&] { return computeKnownBits(operand, user.getDataLayout()); };
  switch (user.getOpcode()) {
  case Instruction::Mul:
    // A product with one bit of a 64-bit integer becomes a choice, on a test whose constants hold garbage.
    return known().countMaxActiveBits() <= 1;
  case Instruction::UDiv:
  case Instruction::URem:
    // These begin with the next case's conversion.
    return !isa<Constant>(user.getOperand(1)) && !known().isNonNegative();
  case Instruction::UIToFP:
    // A sign-extended operand is converted as signed.
    return !known().isNonNegative();
  default:
    // The bits of a byte are counted after sign extension.
    return match(&user, m_Intrinsic<Intrinsic::ctpop>());
  }
}

bool mayRound(const Instruction &instruction) {
  return isa<UIToFPInst, SIToFPInst>(instruction) &&
         static_cast<int>(instruction.getOperand(0)->getType()->getScalarSizeInBits()) >
             instruction.getType()->getFPMantissaWidth();
}

class Hider {
public:
  explicit Hider(Function &function) : atEntry(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {}

  void hide(Use &use, ShaderQuirk quirk) {
    Value *value = use.get();
    Value *&replacement = hidden[value];
    if (!replacement) {
      Type *type = value->getType();
      Value *zero = zeroFor(quirk, atEntry.getIntNTy(type->isPointerTy() ? 64 : type->getScalarSizeInBits()));
      IRBuilder<> builder(isa<Argument>(value) ? &*atEntry.GetInsertPoint()
                                               : &**cast<Instruction>(value)->getInsertionPointAfterDef());
      replacement = type->isPointerTy()
                        ? builder.CreatePtrAdd(value, zero)
                        : builder.CreateBitCast(
                              builder.CreateXor(builder.CreateBitCast(value, zero->getType()), zero), type);
    }
    use.set(replacement);
  }

private:
  Value *input(spv::BuiltIn builtin) {
    return callNamed(atEntry, inputCall, atEntry.getInt32Ty(),
                     {atEntry.getInt32(builtin), atEntry.getInt32(0)}, true);
  }

  /// What is true of every dispatch, although the drivers with this quirk do not know it. NVIDIA's knows that
  /// there is a group. With the lane's number in the test, lavapipe takes the result to differ between lanes.
  Value *truthFor(ShaderQuirk quirk) {
    Value *groups = input(spv::BuiltInNumWorkgroups);
    if (quirk == detail::MisreadsPatterns)
      return atEntry.CreateICmpULT(input(spv::BuiltInWorkgroupId), groups);
    if (quirk == detail::LoadsWithoutLanes)
      groups = atEntry.CreateOr(groups, input(spv::BuiltInSubgroupLocalInvocationId));
    return atEntry.CreateIsNotNull(groups);
  }

  Value *zeroFor(ShaderQuirk quirk, Type *type) {
    Value *&zero = zeros[{quirk, type}];
    if (zero)
      return zero;
    Value *holds = truthFor(quirk);
    Value *isAbsent =
        atEntry.CreateIsNotNull(atEntry.CreateAnd(readConstant(atEntry, Specialized::AbsentQuirks), quirk));
    return zero = atEntry.CreateSelect(atEntry.CreateOr(isAbsent, holds), Constant::getNullValue(type),
                                       Constant::getAllOnesValue(type));
  }

  IRBuilder<> atEntry;
  DenseMap<std::pair<unsigned, Type *>, Value *> zeros;
  DenseMap<Value *, Value *> hidden;
};

} // namespace

Error hideValues(Unit &unit) {
  for (Function *function : definitions(unit.module)) {
    SmallVector<std::pair<Use *, ShaderQuirk>> uses;
    const auto hideAddress = [&](Value &value) {
      if (value.getType()->isPointerTy() && value.getType()->getPointerAddressSpace() == GlobalSpace)
        for (Use &use : value.uses())
          uses.emplace_back(&use, detail::LoadsWithoutLanes);
    };
    for_each(function->args(), hideAddress);
    for (Instruction &instruction : instructions(*function)) {
      if (isa<IntToPtrInst>(instruction))
        hideAddress(instruction);
      const bool misleads =
          isRiskyArithmetic(instruction) || maySwapBytes(instruction) || mayCompareThreeWays(instruction);
      for (Use &use : instruction.uses())
        if (mayRound(instruction))
          uses.emplace_back(&use, detail::FoldsConversions);
        else if (misleads || misleadsAsOperand(use))
          uses.emplace_back(&use, detail::MisreadsPatterns);
    }
    Hider hider(*function);
    for (const auto &[use, quirk] : uses)
      hider.hide(*use, quirk);
  }
  return Error::success();
}

} // namespace kiln::vulkan
