// Validation and disassembly of SPIR-V, with SPIRV-Tools.
#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

#include <llvm/Support/Error.h>
#include <spirv/unified1/spirv.hpp>

namespace kiln {

/// The version in a module's header.
detail::Version spirvVersionOf(llvm::StringRef module);

/// Drops the instructions of the extended set for debug information, which the translator gets wrong for
/// optimized code. The lines stay.
std::string withoutDebugInstructions(llvm::StringRef module);

/// The optional feature of a device that a capability needs, if any.
std::optional<detail::Feature> featureFor(spv::Capability capability, detail::Format format);

/// findFlaw for the two formats of SPIR-V.
std::optional<std::string> findSpirvFlaw(const detail::Variant &variant, llvm::StringRef module);

llvm::Expected<std::string> disassembleSpirv(llvm::StringRef module);

} // namespace kiln
