// Holds what a kernel uses against what a target offers, before any work is spent on it.
#pragma once

#include "codegen/analysis/usage.hpp"

namespace kiln {

/// Why the kernel does not fit the target, at the line that is to blame. fp64 is left to its policy.
std::optional<Diagnostic> findMisfit(const SourceKernel &kernel, const Usage &usage,
                                     const detail::Capabilities &device);

/// What the variant requires and says of itself, as far as that is known before it is lowered.
void describeUsage(const SourceKernel &kernel, const Usage &usage, detail::Variant &variant);

/// An item's variables do not fit the device, which shows only once they are optimized.
struct PrivateMemoryError : llvm::ErrorInfo<PrivateMemoryError> {
  static inline char ID = 0;

  PrivateMemoryError(std::uint64_t needed, std::uint64_t limit) : needed(needed), limit(limit) {}
  void log(llvm::raw_ostream &out) const override {
    out << "needs " << needed << " bytes for an item's variables, and the target has " << limit;
  }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  std::uint64_t needed;
  std::uint64_t limit;
};

} // namespace kiln
