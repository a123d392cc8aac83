// One kernel on its way to a binary, and the runner of the passes that take it there.
#pragma once

#include "codegen/base/source_kernel.hpp"
#include "runtime-stub/format/tuning.hpp"

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace kiln {

struct Unit {
  llvm::Module &module;
  const SourceKernel &source;
  const Options &options;
  const detail::Descriptor &target;
  /// The passes describe here what they build, so that the binary and its manifest cannot disagree.
  detail::Variant &variant;
  /// Guides LLVM's optimizer where the back end has one.
  llvm::TargetMachine *machine = nullptr;
  /// What a tuning file says of this kernel and target, if anything.
  const detail::Tuned *tuned = nullptr;
  /// Why an optimization was or was not made.
  std::vector<std::string> remarks{};

  const std::string &name() const { return source.signature.name; }
};

struct Pass {
  const char *name;
  llvm::Error (*run)(Unit &);
};

/// Runs the passes in order. Where intermediate files are kept, it verifies and saves the IR after each.
llvm::Error runPasses(Unit &unit, llvm::ArrayRef<Pass> passes);

llvm::Error verify(const llvm::Module &module, llvm::StringRef after);

/// Saves an intermediate file of this unit, if such files are kept.
void keepFile(const Unit &unit, const llvm::Twine &suffix, llvm::StringRef contents);

} // namespace kiln
