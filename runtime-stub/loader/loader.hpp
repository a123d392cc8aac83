// Libraries on disk. Nothing else in the stub refers to this folder, so an embedded library links no parser.
#pragma once

#include "driver/manifest/manifest.hpp"

namespace kiln::stub {

/// A problem's message names the file.
detail::Result<std::string> readWholeFile(const std::string &path, std::size_t mostBytes);
detail::Result<detail::Manifest> readManifestFile(const std::string &path);

} // namespace kiln::stub
