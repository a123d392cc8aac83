// Addresses that travel in a kernel's arguments as data. A launcher that copies host arrays must check those
// that come in, and translate those that go out.
#pragma once

#include "codegen/analysis/usage.hpp"

namespace kiln {

/// Fills in the variant's `followedAddresses` and `storedAddresses`. Expects a prepared kernel.
/// A launch is refused by these, so they keep fields apart, and leave out offsets and indices.
void describeHeldAddresses(Unit &unit, const Usage &usage);

} // namespace kiln
