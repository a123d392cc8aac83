// One dispatch on the host's processors.
#pragma once

#include "runtime-stub/format/host_abi.hpp"

#include <cstddef>

namespace kiln::stub {

struct HostDispatch {
  const detail::HostEntry *entry;
  detail::HostWork whole;
  std::size_t scratchStride; ///< Between two threads' parts of `whole.scratch`.
  std::uint32_t threads;
  /// The bits of a float: the nanoseconds that an item of this entry point took last time, or 0 at first.
  std::uint32_t *cost;
};

std::uint64_t nanoseconds();

/// Whether it should be done before another thread would have woken.
bool isSmall(const HostDispatch &dispatch);

/// Runs all its groups, with helpers unless it is small, and measures its cost. One caller at a time.
void runDispatch(const HostDispatch &dispatch, const void *block);

} // namespace kiln::stub
