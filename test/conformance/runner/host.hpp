// Runs kernels that the system's compiler built.
#pragma once

#include "test/conformance/runner/launch.hpp"

namespace conformance {

/// Opens a reference library for good, and returns its cases in the source's order. Throws if it cannot.
std::vector<const Case *> loadReference(const std::string &path);

void runOnHost(Launch &launch);

} // namespace conformance
