// What random grouped kernels use beside the kernel API.
#pragma once

#undef NDEBUG

#include "test/conformance/case.hpp"

#include <cassert>

inline u32 groupItems() {
  return static_cast<u32>(kiln::local_size(0) * kiln::local_size(1) * kiln::local_size(2));
}

inline u32 groupRank() {
  return static_cast<u32>(kiln::local_id(0) +
                          kiln::local_size(0) *
                              (kiln::local_id(1) + kiln::local_size(1) * kiln::local_id(2)));
}

/// The sum over the run of four lanes that this one is in.
inline u32 sumOfFour(u32 value) {
  const u32 inclusive = kiln::subgroup_inclusive_scan(value);
  return kiln::subgroup_shuffle(inclusive, kiln::subgroup_lane() | 3) -
         kiln::subgroup_shuffle(inclusive - value, kiln::subgroup_lane() / 4 * 4);
}
