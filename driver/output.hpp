// A library's files on disk.
#pragma once

#include "driver/job.hpp"

namespace kiln {

std::string sha256Of(llvm::StringRef bytes);
std::string manifestPath(llvm::StringRef folder, llvm::StringRef library);
/// Named by the variant's hash, so that equal binaries are one file. Relative to the manifest.
std::string binaryPath(llvm::StringRef library, const detail::Variant &variant);

/// Replaces each file atomically and the manifest last, so that a manifest never names a missing binary. Any
/// other file whose bytes stay the same is left alone. Then removes the binaries that only the old manifest
/// named.
llvm::Error writeLibrary(const std::string &folder, const Library &library);

llvm::Error writeDepfile(const std::string &path, llvm::StringRef target,
                         llvm::ArrayRef<std::string> dependencies);

llvm::Expected<detail::Manifest> loadManifest(const std::string &path);

/// Reads a variant's binary, and checks its hash.
llvm::Expected<std::string> loadBinary(llvm::StringRef manifest, const detail::Variant &variant);

} // namespace kiln
