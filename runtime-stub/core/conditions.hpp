// The conditions under which a faster version of a kernel may run.
#pragma once

#include "runtime-stub/core/arguments.hpp"
#include "runtime-stub/core/geometry.hpp"

namespace kiln::stub {

bool launchAllows(const table::EntryPoint &entry, const Range &range, const Arguments &arguments,
                  const DeviceFacts &device);
bool gridAllows(const table::EntryPoint &entry, const Range &range, const Grid &grid);

} // namespace kiln::stub
