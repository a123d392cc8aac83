#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

namespace kiln::detail {

/// Finds what is inconsistent in a manifest. The stub trusts every index and offset of one that passes.
std::optional<Problem> checkManifest(const Manifest &manifest);

} // namespace kiln::detail
