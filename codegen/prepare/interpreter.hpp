// Runs IR in the compiler. LLVM's own Evaluator gives up at a loop, so only its constant folding is used.
#pragma once

#include "codegen/prepare/object_bytes.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IntrinsicInst.h>

#include <functional>

namespace kiln {

/// A failure is an llvm::StringError that goes on from "its initializer", such as "calls 'rand'".
class Interpreter {
public:
  /// Gives the contents of a global variable that is not constant, for writing or only for reading.
  using Globals = std::function<llvm::Expected<ObjectBytes *>(llvm::GlobalVariable &, bool writes)>;

  Interpreter(llvm::Module &module, Globals globals) : module(module), globals(std::move(globals)) {}

  /// Runs a part of a function from `start`, until `isLast` holds for an instruction. Of what was computed
  /// before, it may use only the variables that are used nowhere else.
  llvm::Error runPart(llvm::BasicBlock &start, llvm::function_ref<bool(const llvm::Instruction &)> isLast);

  /// What a variable holds before any code has run.
  static llvm::Expected<ObjectBytes> initialBytes(llvm::GlobalVariable &variable);

private:
  using Frame = llvm::DenseMap<const llvm::Value *, llvm::Constant *>;
  using Operands = llvm::ArrayRef<llvm::Constant *>;
  struct Place {
    ObjectBytes *object;
    std::uint64_t offset;
  };

  /// Each of these gives null for no value.
  llvm::Expected<llvm::Constant *> run(llvm::BasicBlock &start, Frame &frame,
                                       llvm::function_ref<bool(const llvm::Instruction &)> isLast);
  llvm::Expected<llvm::Constant *> execute(llvm::Instruction &instruction, Operands operands);
  llvm::Expected<llvm::Constant *> call(llvm::CallInst &call, Operands operands);
  llvm::Expected<llvm::Constant *> callDefined(llvm::Function &callee, Operands arguments);
  llvm::Expected<llvm::Constant *> allocate(std::uint64_t size);
  llvm::Expected<llvm::Constant *> variableOf(const llvm::Value &slot, std::uint64_t size);

  llvm::Expected<Place> find(llvm::Constant &address, bool writes);
  llvm::Error store(llvm::Constant &value, llvm::Constant &address);
  llvm::Error setMemory(const llvm::MemIntrinsic &call, Operands operands);

  llvm::Module &module;
  Globals globals;
  /// Variables, allocations and the constants that were read. The first two get a global for an address.
  std::map<const llvm::GlobalVariable *, ObjectBytes> objects;
  /// Calls at one depth share a variable's address.
  llvm::DenseMap<std::pair<const llvm::Value *, unsigned>, llvm::Constant *> variables;
  unsigned depth = 0;
  std::uint64_t steps = 0;
  std::uint64_t bytesAllocated = 0;
};

} // namespace kiln
