// For the back ends that go through one of LLVM's own code generators.
#pragma once

#include "codegen/base/unit.hpp"

#include <llvm/Target/TargetMachine.h>

namespace kiln {

/// The LLVM target must have been initialized.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createMachine(llvm::StringRef triple,
                                                                   llvm::StringRef processor,
                                                                   llvm::StringRef features,
                                                                   const Options &options);

/// Gives the module the machine's triple and address spaces. Types keep the host's layout.
llvm::Error retarget(Unit &unit, llvm::Expected<std::unique_ptr<llvm::TargetMachine>> made);

/// The shared passes with which CUDA and HIP both begin, up to the versions of the entry point.
Pipeline gpuMachineLowering(const Traits &traits);

/// The facts of the target that lowerForGpuMachine and the choice of math depend on.
detail::Descriptor gpuMachineView(const detail::Descriptor &target);

/// Points the math calls that devices' libraries have at the functions that `rename(name, isFloat)` names,
/// and links those from a bitcode file.
llvm::Error linkDeviceMath(Unit &unit, const std::string &path,
                           llvm::function_ref<std::string(llvm::StringRef, bool)> rename);

/// Gives a PrivateMemoryError if the machine has no room for the stack.
llvm::Expected<std::string> generateCode(Unit &unit, llvm::TargetMachine &machine,
                                         llvm::CodeGenFileType type);

std::optional<std::string> findLinker();

/// Links one object file into a shared object, with lld. It may leave only `imports` undefined.
llvm::Expected<std::string> linkSharedObject(llvm::StringRef object,
                                             llvm::ArrayRef<const char *> imports = {});

llvm::Expected<std::string> disassembleObject(llvm::StringRef object);

} // namespace kiln
