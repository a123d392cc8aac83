// From what a launch asks for to the grids that a device runs.
#pragma once

#include "runtime-stub/core/driver.hpp"

namespace kiln::stub {

using Count3 = std::array<std::uint64_t, 3>;

/// The items of a launch, whichever entry point runs them.
struct Range {
  Count3 items{1, 1, 1};
  std::array<std::int64_t, 3> start{};
  std::array<std::int64_t, 3> step{1, 1, 1};
  Size3 group{}; ///< Zeros if the stub chooses.
  std::uint64_t totalItems = 1;
};

/// How one entry point runs them.
struct Grid {
  Size3 groupSize;
  Count3 groups;
  Size3 groupsPerDispatch;

  bool isOneDispatch() const {
    return groups[0] == groupsPerDispatch[0] && groups[1] == groupsPerDispatch[1] &&
           groups[2] == groupsPerDispatch[2];
  }
};

/// Holds the launch against the kernel's rules for groups.
Status resolveRange(const kiln_launch_config &config, const table::Variant &variant, Range &range);

/// Whether the device and the compiled function can run groups of this shape.
bool groupFits(const Size3 &group, const Function &function, const DeviceFacts &device);

/// The range must not be empty.
Grid planGrid(const Range &range, const table::EntryPoint &entry, const Function &function,
              const DeviceFacts &device, const Size3 &tunedGroup);

} // namespace kiln::stub
