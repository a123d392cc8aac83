#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

#include <map>

namespace kiln::detail {

/// The manifest in the layout of runtime-stub/format/library_table.hpp. It holds those binaries that
/// `bytesByFile` has. Every variant's target must be among the manifest's.
std::string encodeTable(const Manifest &manifest, const std::map<std::string, std::string> &bytesByFile);

} // namespace kiln::detail
