#include "codegen/prepare/interpreter.hpp"

#include "codegen/prepare/prepare.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>

namespace kiln {
using namespace llvm;
namespace {

constexpr uint64_t mostSteps = 20'000'000;
constexpr uint64_t mostBytes = 64 << 20;
constexpr unsigned deepestCall = 512;

Error stuck(const Twine &reason) { return createStringError(inconvertibleErrorCode(), reason); }
Error notConstant() { return stuck("uses a value that is not known at compile time"); }
Error tooMuchMemory() { return stuck("needs more than " + Twine(mostBytes >> 20) + " MiB"); }

uint64_t sizeOf(const AllocaInst &slot) {
  return slot.getAllocationSize(slot.getDataLayout()).value_or(TypeSize::getZero());
}

/// Null if the terminator's choice is not known.
BasicBlock *successorOf(Instruction &terminator, Constant *condition) {
  auto *known = dyn_cast_or_null<ConstantInt>(condition);
  if (auto *choice = dyn_cast<SwitchInst>(&terminator); choice && known)
    return choice->findCaseValue(known)->getCaseSuccessor();
  if (!isa<BranchInst>(terminator) || (!known && terminator.getNumSuccessors() > 1))
    return nullptr;
  return terminator.getSuccessor(known && known->isZero() ? 1 : 0);
}

} // namespace

Expected<ObjectBytes> Interpreter::initialBytes(GlobalVariable &variable) {
  if (!variable.hasInitializer())
    return stuck("reads '" + demangle(variable.getName()) + "', which is not defined");
  const DataLayout &layout = variable.getParent()->getDataLayout();
  const uint64_t size = layout.getTypeAllocSize(variable.getValueType());
  if (size > mostBytes)
    return tooMuchMemory();
  ObjectBytes bytes(layout, size);
  if (!bytes.store(*variable.getInitializer(), 0))
    return notConstant();
  return bytes;
}

Error Interpreter::runPart(BasicBlock &start, function_ref<bool(const Instruction &)> isLast) {
  const DominatorTree dominators(*start.getParent());
  const auto isWithin = [&](const User *user) {
    return dominators.dominates(&start, cast<Instruction>(user)->getParent());
  };
  Frame frame;
  for (const Instruction &instruction : start.getParent()->getEntryBlock())
    if (const auto *slot = dyn_cast<AllocaInst>(&instruction);
        slot && !isWithin(slot) && all_of(slot->users(), isWithin))
      if (Error error = variableOf(*slot, sizeOf(*slot)).moveInto(frame[slot]))
        return error;
  return run(start, frame, isLast).takeError();
}

Expected<Constant *> Interpreter::run(BasicBlock &start, Frame &frame,
                                      function_ref<bool(const Instruction &)> isLast) {
  const auto valueOf = [&](Value *value) {
    return isa<Constant>(value) ? cast<Constant>(value) : frame.lookup(value);
  };
  SmallVector<Constant *> operands;
  for (Instruction *instruction = &start.front(); !isLast || !isLast(*instruction);) {
    if (++steps > mostSteps)
      return stuck("takes more than " + Twine(mostSteps) + " steps");
    operands.clear();
    for (Value *operand : instruction->operand_values())
      if (!isa<BasicBlock, MetadataAsValue>(operand) && !operands.emplace_back(valueOf(operand)))
        return notConstant();
    if (!instruction->isTerminator()) {
      if (Error error = execute(*instruction, operands).moveInto(frame[instruction]))
        return error;
      instruction = instruction->getNextNode();
      continue;
    }
    Constant *first = operands.empty() ? nullptr : operands.front();
    if (isa<ReturnInst>(instruction) && !isLast)
      return first;
    BasicBlock *next = successorOf(*instruction, first);
    if (!next)
      return notConstant();
    // A block's phis all read before any of them is written.
    operands.clear();
    for (const PHINode &phi : next->phis())
      operands.push_back(valueOf(phi.getIncomingValueForBlock(instruction->getParent())));
    for (const auto &[phi, value] : zip(next->phis(), operands))
      frame[&phi] = value;
    instruction = &*next->getFirstNonPHIIt();
  }
  return nullptr;
}

Expected<Constant *> Interpreter::execute(Instruction &instruction, Operands operands) {
  if (const auto *slot = dyn_cast<AllocaInst>(&instruction))
    return variableOf(*slot, sizeOf(*slot));
  if (auto *site = dyn_cast<CallInst>(&instruction))
    return call(*site, operands);
  if (isa<StoreInst>(instruction)) {
    if (Error error = store(*operands[0], *operands[1]))
      return error;
    return nullptr;
  }
  Constant *result = nullptr;
  if (isa<LoadInst>(instruction)) {
    Expected<Place> place = find(*operands[0], false);
    if (!place)
      return place.takeError();
    result = place->object->load(instruction.getType(), place->offset);
  } else {
    result = ConstantFoldInstOperands(&instruction, operands, module.getDataLayout());
  }
  if (!result)
    return notConstant();
  return result;
}

Expected<Constant *> Interpreter::call(CallInst &call, Operands operands) {
  auto *callee = dyn_cast<Function>(operands.back());
  const Operands arguments = operands.drop_back();
  if (!callee || callee->getFunctionType() != call.getFunctionType())
    return notConstant();
  if (!callee->isDeclaration())
    return callDefined(*callee, arguments);
  if (const auto *transfer = dyn_cast<MemIntrinsic>(&call)) {
    if (Error error = setMemory(*transfer, arguments))
      return error;
    return nullptr;
  }
  const StringRef symbol = callee->getName();
  if (is_contained({Intrinsic::expect, Intrinsic::expect_with_probability}, callee->getIntrinsicID()))
    return arguments.front();
  if (callee->getIntrinsicID() == Intrinsic::is_constant)
    return ConstantInt::getFalse(call.getType());
  if (const auto *hint = dyn_cast<IntrinsicInst>(&call);
      (hint && hint->isAssumeLikeIntrinsic()) || symbol.starts_with("_ZdlPv") || symbol.starts_with("_ZdaPv"))
    return nullptr;
  if ((symbol == "_Znwm" || symbol == "_Znam") && isa<ConstantInt>(arguments.front()))
    return allocate(cast<ConstantInt>(arguments.front())->getZExtValue());
  // LLVM would fuse it, which the host's compiler does only when it is told to.
  if (callee->getIntrinsicID() == Intrinsic::fmuladd)
    if (Constant *product = ConstantFoldBinaryOpOperands(Instruction::FMul, arguments[0], arguments[1],
                                                         module.getDataLayout()))
      return ConstantFoldBinaryOpOperands(Instruction::FAdd, product, arguments[2], module.getDataLayout());
  Constant *secondResult = nullptr;
  if (Constant *result = evaluateMath(*callee, arguments, secondResult)) {
    if (Error error = secondResult ? store(*secondResult, *arguments.back()) : Error::success())
      return error;
    return result;
  }
  if (Constant *result = ConstantFoldInstOperands(&call, operands, module.getDataLayout()))
    return result;
  return stuck("calls '" + demangle(symbol) + "'");
}

Expected<Constant *> Interpreter::callDefined(Function &callee, Operands arguments) {
  const SaveAndRestore nested(depth, depth + 1);
  if (depth > deepestCall)
    return stuck("nests more than " + Twine(deepestCall) + " calls");
  Frame frame;
  for (const auto &[parameter, argument] : zip(callee.args(), arguments)) {
    frame[&parameter] = argument;
    if (!parameter.hasByValAttr())
      continue;
    const uint64_t size = parameter.getPassPointeeByValueCopySize(module.getDataLayout());
    Constant *&copy = frame[&parameter];
    if (Error error = variableOf(parameter, size).moveInto(copy))
      return error;
    Expected<Place> original = find(*argument, false);
    if (!original)
      return original.takeError();
    if (!objects.at(cast<GlobalVariable>(copy)).copy(0, size, *original->object, original->offset))
      return notConstant();
  }
  return run(callee.getEntryBlock(), frame, {});
}

Expected<Constant *> Interpreter::allocate(uint64_t size) {
  if (size > mostBytes - bytesAllocated)
    return tooMuchMemory();
  bytesAllocated += size;
  Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), std::max<uint64_t>(size, 1));
  auto *address = new GlobalVariable(module, type, false, GlobalValue::InternalLinkage,
                                     Constant::getNullValue(type), "temporary");
  objects.try_emplace(address, module.getDataLayout(), size);
  return address;
}

Expected<Constant *> Interpreter::variableOf(const Value &slot, uint64_t size) {
  Constant *&address = variables[{&slot, depth}];
  if (!address) {
    if (Error error = allocate(size).moveInto(address))
      return error;
  } else {
    // An address that an earlier call left there could stand in the way of a narrower store.
    objects.at(cast<GlobalVariable>(address)).fill(0, size, 0);
  }
  return address;
}

Expected<Interpreter::Place> Interpreter::find(Constant &address, bool writes) {
  APInt offset(64, 0);
  auto *variable = dyn_cast<GlobalVariable>(
      address.stripAndAccumulateConstantOffsets(module.getDataLayout(), offset, true));
  if (!variable || (writes && variable->isConstant()))
    return notConstant();
  if (const auto known = objects.find(variable); known != objects.end())
    return Place{&known->second, offset.getZExtValue()};
  if (!variable->isConstant()) {
    Expected<ObjectBytes *> object = globals(*variable, writes);
    if (!object)
      return object.takeError();
    return Place{*object, offset.getZExtValue()};
  }
  Expected<ObjectBytes> bytes = initialBytes(*variable);
  if (!bytes)
    return bytes.takeError();
  return Place{&objects.emplace(variable, std::move(*bytes)).first->second, offset.getZExtValue()};
}

Error Interpreter::store(Constant &value, Constant &address) {
  if (isa<PoisonValue>(value))
    return stuck("has undefined behaviour");
  Expected<Place> place = find(address, true);
  if (!place)
    return place.takeError();
  return place->object->store(value, place->offset) ? Error::success() : notConstant();
}

Error Interpreter::setMemory(const MemIntrinsic &call, Operands operands) {
  const auto *length = dyn_cast<ConstantInt>(operands[2]);
  if (!length || length->isZero())
    return length ? Error::success() : notConstant();
  const uint64_t size = length->getZExtValue();
  Expected<Place> to = find(*operands[0], true);
  if (!to)
    return to.takeError();
  if (!isa<MemTransferInst>(call)) {
    const auto *byte = dyn_cast<ConstantInt>(operands[1]);
    return byte && to->object->fill(to->offset, size, byte->getZExtValue()) ? Error::success()
                                                                            : notConstant();
  }
  Expected<Place> from = find(*operands[1], false);
  if (!from)
    return from.takeError();
  return to->object->copy(to->offset, size, *from->object, from->offset) ? Error::success() : notConstant();
}

} // namespace kiln
