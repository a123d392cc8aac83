// Structured jumps change which blocks dominate which, so a value that leaves its block travels in a
// variable. Every driver turns such variables back into registers.
#include "targets/vulkan/writer.hpp"

#include "targets/vulkan/function_writer.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace kiln::vulkan {
using namespace llvm;
namespace {

bool leavesItsBlock(const Instruction &instruction) {
  return !instruction.getParent()->isEntryBlock() &&
         instruction.isUsedOutsideOfBlock(instruction.getParent());
}

} // namespace

FunctionWriter::FunctionWriter(ShaderModule &module, Function &function, bool withLines)
    : module(module), function(function), withLines(withLines), sharesBuffers(ordersBufferAccesses(function)),
      fencesDevice(any_of(instructions(function), isDeviceFence)) {}

Id FunctionWriter::emit(spv::Op op, Id type, ArrayRef<std::uint32_t> operands) {
  SmallVector<std::uint32_t> all{type, module.newId()};
  append_range(all, operands);
  append(body, op, all);
  return all[1];
}

Id FunctionWriter::addVariable(Id type, Id initializer) {
  Words operands{module.pointerType(spv::StorageClassFunction, type), module.newId(),
                 spv::StorageClassFunction};
  if (initializer != 0)
    operands.push_back(initializer);
  append(variables, spv::OpVariable, operands);
  return operands[1];
}

// No path that runs reads the zero. Without it, NVIDIA's driver 580 takes the variable to equal its one
// stored value on every path, and reads it in that value's place.
Id FunctionWriter::addHome(Type *type) {
  return addVariable(module.valueType(type), module.constant(*Constant::getNullValue(type)));
}

Id FunctionWriter::phiVariable(const PHINode &phi) {
  Id &id = phiVariables[&phi];
  return id != 0 ? id : id = addHome(phi.getType());
}

Id FunctionWriter::valueOf(const Value *value) {
  if (const auto *global = dyn_cast<GlobalVariable>(value))
    return module.variable(*global);
  if (const auto *constant = dyn_cast<Constant>(value))
    return module.constant(*constant);
  if (const Id home = homes.lookup(value); home != 0 && cast<Instruction>(value)->getParent() != current)
    return emit(spv::OpLoad, value->getType(), home);
  return ids.lookup(value);
}

void FunctionWriter::define(const Instruction &instruction, Id id) {
  ids[&instruction] = id;
  if (!isa<AllocaInst>(instruction) && leavesItsBlock(instruction))
    append(body, spv::OpStore, {homes[&instruction] = addHome(instruction.getType()), id});
}

// Parameters of 1 and 2 bytes are cut from their word, which needs no feature.
void FunctionWriter::readPushConstants() {
  const auto sizeOf = [&](const Argument &parameter) -> unsigned {
    return function.getDataLayout().getTypeStoreSize(parameter.getType());
  };
  std::map<std::uint32_t, Id> members;
  SmallVector<std::uint32_t> offsets;
  std::uint32_t end = 0;
  for (const Argument &parameter : function.args()) {
    offsets.push_back(alignTo(end, sizeOf(parameter)));
    end = offsets.back() + sizeOf(parameter);
    members[offsets.back() & ~3U] = module.valueType(parameter.getType());
  }
  const Id block = members.empty() ? 0 : module.pushConstants(module.blockType(members));
  module.addEntryPoint(function, block);
  for (const auto &[parameter, offset] : zip(function.args(), offsets)) {
    const auto member = members.find(offset & ~3U);
    const Id pointer =
        emit(spv::OpAccessChain, module.pointerType(spv::StorageClassPushConstant, member->second),
             {block, module.word(std::distance(members.begin(), member))});
    Id value = emit(spv::OpLoad, member->second, pointer);
    if (sizeOf(parameter) < 4)
      value = emit(spv::OpBitFieldUExtract, wordType,
                   {value, module.word(offset % 4 * 8), module.word(sizeOf(parameter) * 8)});
    ids[&parameter] = value;
  }
}

void FunctionWriter::beginBlock(Id label) {
  append(body, spv::OpLabel, label);
  isInBlock = true;
}

void FunctionWriter::branchTo(Id label) {
  if (std::exchange(isInBlock, false))
    append(body, spv::OpBranch, label);
}

void FunctionWriter::writeCode(const BasicBlock &block) {
  for (const Instruction &instruction : drop_end(block)) {
    if (const DILocation *place = instruction.getDebugLoc(); place && withLines)
      append(body, spv::OpLine,
             {module.fileName(place->getFilename()), place->getLine(), place->getColumn()});
    const std::optional<Id> result = writeInstruction(instruction);
    if (!result)
      illegal = &instruction;
    else if (!instruction.use_empty())
      define(instruction, *result);
  }
}

void FunctionWriter::writeIf(Id condition, function_ref<void()> then, function_ref<void()> otherwise) {
  const Id merge = module.newId();
  const std::pair<Id, function_ref<void()>> arms[] = {{then ? module.newId() : merge, then},
                                                      {otherwise ? module.newId() : merge, otherwise}};
  append(body, spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  append(body, spv::OpBranchConditional, {condition, arms[0].first, arms[1].first});
  for (const auto &[label, writeArm] : arms)
    if (writeArm) {
      beginBlock(label);
      writeArm();
      branchTo(merge);
    }
  beginBlock(merge);
}

// A switch with only a default is the construct that runs once and can be left.
void FunctionWriter::writeScope(const Statement &statement) {
  const bool loops = statement.kind == Statement::Loop;
  const Id header = module.newId();
  const Id first = module.newId();
  const Id merge = module.newId();
  const Id next = loops ? module.newId() : merge;
  if (loops) {
    branchTo(header);
    beginBlock(header);
    append(body, spv::OpLoopMerge, {merge, next, spv::LoopControlMaskNone});
    branchTo(first);
  } else {
    append(body, spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
    append(body, spv::OpSwitch, {module.word(0), first});
  }
  scopes.push_back({statement.scope, merge, next});
  beginBlock(first);
  writeStatements(statement.body);
  branchTo(next);
  if (loops) {
    beginBlock(next);
    branchTo(header);
  }
  beginBlock(merge);
  const std::set<Jump> passing = std::move(scopes.back().passing);
  scopes.pop_back();
  passOn(passing);
}

// SPIR-V leaves only the innermost construct. A longer jump is noted in a variable and passed on.
void FunctionWriter::writeJump(Jump jump) {
  OpenScope &scope = scopes.back();
  if (jump / 2 == scope.number)
    return branchTo(jump % 2 != 0 ? scope.next : scope.merge);
  append(body, spv::OpStore, {pendingJump, module.word(jump)});
  scope.passing.insert(jump);
  branchTo(scope.merge);
}

void FunctionWriter::passOn(const std::set<Jump> &jumps) {
  if (jumps.empty())
    return;
  const Id pending = emit(spv::OpLoad, wordType, pendingJump);
  bool goesFurther = false;
  for (const Jump jump : jumps) {
    if (jump / 2 != scopes.back().number) {
      scopes.back().passing.insert(jump);
      goesFurther = true;
      continue;
    }
    writeIf(emit(spv::OpIEqual, boolType, {pending, module.word(jump)}), [&] {
      append(body, spv::OpStore, {pendingJump, module.word(0)});
      writeJump(jump);
    });
  }
  if (goesFurther)
    writeIf(emit(spv::OpINotEqual, boolType, {pending, module.word(0)}),
            [&] { branchTo(scopes.back().merge); });
}

void FunctionWriter::writeReturn(const Value *result) {
  if (function.getReturnType()->isVoidTy())
    append(body, spv::OpReturn, {});
  else
    append(body, spv::OpReturnValue,
           valueOf(result ? result : Constant::getNullValue(function.getReturnType())));
  isInBlock = false;
}

void FunctionWriter::writeStatements(const Statements &statements) {
  for (const Statement &statement : statements) {
    current = statement.block;
    const auto then = [&] { writeStatements(statement.body); };
    const auto otherwise = [&] { writeStatements(statement.otherwise); };
    switch (statement.kind) {
    case Statement::Code:
      writeCode(*current);
      break;
    case Statement::Edge:
      for (const PHINode &phi : statement.target->phis())
        append(body, spv::OpStore, {phiVariable(phi), valueOf(phi.getIncomingValueForBlock(current))});
      break;
    case Statement::If:
      writeIf(valueOf(cast<BranchInst>(current->getTerminator())->getCondition()), then,
              statement.otherwise.empty() ? function_ref<void()>() : otherwise);
      break;
    case Statement::Return: {
      const auto *exit = dyn_cast<ReturnInst>(current->getTerminator());
      writeReturn(exit ? exit->getReturnValue() : nullptr);
      break;
    }
    case Statement::Scope:
    case Statement::Loop:
      writeScope(statement);
      break;
    case Statement::Break:
    case Statement::Continue:
      writeJump(statement.scope * 2 + (statement.kind == Statement::Continue ? 1 : 0));
      break;
    }
  }
}

Error FunctionWriter::write() {
  Words signature{module.valueType(function.getReturnType())};
  Words parameters;
  if (function.hasLocalLinkage()) {
    for (const Argument &parameter : function.args()) {
      signature.push_back(module.valueType(parameter.getType()));
      append(parameters, spv::OpFunctionParameter, {signature.back(), ids[&parameter] = module.newId()});
    }
  } else {
    readPushConstants();
  }
  pendingJump = addVariable(wordType, module.word(0));
  isInBlock = true;
  writeStatements(structure(function));
  if (isInBlock)
    writeReturn(nullptr);
  if (illegal)
    return unexpected(*illegal, "write-shader");

  append(module.code, spv::OpFunction,
         {signature.front(), module.function(function), spv::FunctionControlMaskNone,
          module.type(spv::OpTypeFunction, signature)});
  append_range(module.code, parameters);
  append(module.code, spv::OpLabel, module.newId());
  append_range(module.code, variables);
  append_range(module.code, body);
  append(module.code, spv::OpFunctionEnd, {});
  return Error::success();
}

Expected<std::string> writeShader(Unit &unit) {
  ShaderModule module(unit);
  for (Function *function : definitions(unit.module)) {
    expandConstantExpressions(*function);
    if (Error error = FunctionWriter(module, *function, unit.options.debugInfo).write())
      return error;
  }
  return module.finish(unit.options.fastMath);
}

} // namespace kiln::vulkan
