#pragma once

#include <llvm/Support/FileSystem.h>

namespace kiln {

/// Not atomic. LLVM's own `writeToOutput` would replace each '%' in the path.
std::error_code writeInPlace(const std::string &path, llvm::StringRef contents,
                             llvm::sys::fs::CreationDisposition disposition = llvm::sys::fs::CD_CreateAlways);

} // namespace kiln
