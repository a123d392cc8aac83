// Validation and disassembly of SPIR-V, with SPIRV-Tools.
#pragma once

#include "targets/descriptor/requirements.hpp"

#include <llvm/Support/Error.h>
#include <spirv-tools/libspirv.h>

namespace kiln {

/// The version in a module's header.
detail::Version spirvVersionOf(llvm::StringRef module);

/// Drops the instructions of the extended set for debug information, which the translator gets wrong for
/// optimized code. The lines stay.
std::string withoutDebugInstructions(llvm::StringRef module);

/// An invalid module is Kiln's own fault.
llvm::Error validateSpirv(llvm::StringRef module, spv_target_env environment);

llvm::Expected<std::string> disassembleSpirv(llvm::StringRef module);

} // namespace kiln
