#pragma once

#include <memory>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace kiln {

/// Copies an entry point and all that it reaches into a module of its own, where only the entry point is
/// visible. The cost depends on what is copied, not on the size of the whole module.
std::unique_ptr<llvm::Module> extractKernel(const llvm::Function &entry);

} // namespace kiln
