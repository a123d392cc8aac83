// Links functions from bitcode libraries into a kernel.
#pragma once

#include "codegen/base/unit.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Function;
} // namespace llvm

namespace kiln {

enum class DeviceLibrary : std::uint8_t { Builtins, Math, SoftFloat, Host };

std::string pathOf(DeviceLibrary library);

/// Whether the library defines a function of this name.
llvm::Expected<bool> defines(DeviceLibrary library, llvm::StringRef name);

/// Gives each declaration that `wanted` accepts its definition from the bitcode file, if that has one, with
/// all that the definition needs. The new functions are internal and marked to be inlined.
llvm::Error linkLibrary(llvm::Module &module, const std::string &path,
                        llvm::function_ref<bool(const llvm::Function &)> wanted = nullptr);

/// Inlines the functions that are marked for it, and drops them.
llvm::Error inlineLibraryCalls(Unit &unit);

} // namespace kiln
