// How LLVM 19 and 22 are told which values differ between threads.
#pragma once

#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Config/llvm-config.h>

namespace kiln::compat {

/// Describes a machine whose threads diverge at the values that `isSource` names.
inline llvm::TargetTransformInfo divergentMachine(const llvm::DataLayout &layout,
                                                  std::function<bool(const llvm::Value *)> isSource) {
  struct Machine : llvm::TargetTransformInfoImplCRTPBase<Machine> {
    explicit Machine(const llvm::DataLayout &layout) : TargetTransformInfoImplCRTPBase(layout) {}

    std::function<bool(const llvm::Value *)> isSource;

#if LLVM_VERSION_MAJOR == 19
    static bool hasBranchDivergence(const llvm::Function * /*function*/) { return true; }
    bool isSourceOfDivergence(const llvm::Value *value) const { return isSource(value); }
    llvm::TargetTransformInfo info() const { return {*this}; }
#else
    bool hasBranchDivergence(const llvm::Function * /*function*/) const override { return true; }
    llvm::InstructionUniformity getInstructionUniformity(const llvm::Value *value) const override {
      return isSource(value) ? llvm::InstructionUniformity::NeverUniform
                             : llvm::InstructionUniformity::Default;
    }
    llvm::TargetTransformInfo info() const {
      return llvm::TargetTransformInfo(std::make_unique<Machine>(*this));
    }
#endif
  } machine(layout);
  machine.isSource = std::move(isSource);
  return machine.info();
}

} // namespace kiln::compat
