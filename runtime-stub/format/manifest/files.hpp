// Reads a library's files, for the compiler's commands and for the stub. Each problem names its file.
#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

namespace kiln::detail {

Result<std::string> readWholeFile(const std::string &path, std::size_t mostBytes);
Result<Manifest> readManifestFile(const std::string &path);
/// Refuses a binary whose hash is not the one given.
Result<std::string> readBinaryFile(const std::string &path, std::string_view hash);

} // namespace kiln::detail
