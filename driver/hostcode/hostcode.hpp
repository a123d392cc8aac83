// The C++ that a program compiles to use a kernel library. Needs no LLVM.
#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

#include <map>

namespace kiln::detail {

/// Refuses a manifest whose names or paths would be more than plain text in the files below.
std::optional<Problem> checkSpelling(const Manifest &manifest);

/// NAME.kiln.hpp. It depends on the kernels' signatures and order alone, so that a change to a kernel's body
/// recompiles no caller.
std::string hostHeader(const Manifest &manifest);

/// NAME.kiln.cpp, which holds the tables and the binaries, or with KILN_ON_DISK defined the tables alone.
/// `bytesByFile` has each Variant::file.
std::string embeddedSource(const Manifest &manifest, const std::map<std::string, std::string> &bytesByFile);

} // namespace kiln::detail
