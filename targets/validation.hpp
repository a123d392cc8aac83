// Holds a binary against what its manifest says of it: when it is built, and in `kiln verify`.
#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

#include <llvm/ADT/StringRef.h>

namespace kiln {

/// What is wrong with the binary, to follow "it": that it is not valid in its format, needs more than the
/// variant requires, or lacks an entry point.
std::optional<std::string> findFlaw(const detail::Variant &variant, llvm::StringRef bytes);

} // namespace kiln
