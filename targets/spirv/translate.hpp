// From LLVM IR to kernel SPIR-V, in a child process: Khronos's translator, or else LLVM's own SPIR-V back
// end.
#pragma once

#include "codegen/base/unit.hpp"

namespace kiln {

/// Writes a module of at most this version, with no extensions but the unit's.
llvm::Expected<std::string> translateToSpirv(Unit &unit, detail::Version limit);

/// What does the translating, for `kiln --version`.
std::string describeTranslator();

} // namespace kiln
