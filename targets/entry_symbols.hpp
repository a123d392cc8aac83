#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

namespace kiln {

/// The flaw of a binary that defines these symbols, if they lack one of the variant's entry points.
inline std::optional<std::string> findMissingEntry(const detail::Variant &variant,
                                                   const llvm::StringSet<> &defined) {
  for (const detail::EntryPoint &entry :
       llvm::concat<const detail::EntryPoint>(llvm::ArrayRef(variant.general), variant.versions))
    if (!defined.contains(entry.symbol))
      return "lacks the entry point '" + entry.symbol + "'";
  return std::nullopt;
}

} // namespace kiln
