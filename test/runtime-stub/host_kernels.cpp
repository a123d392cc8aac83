// The test library's axpy as a host binary, written by hand so that ThreadSanitizer sees its accesses.
#include "runtime-stub/format/host_abi.hpp"

#include <algorithm>

static void runAxpy(const void *block, const kiln::detail::HostWork *work) {
  const auto *own = static_cast<const std::uint64_t *>(block) + 12;
  const auto *x = reinterpret_cast<const int *>(own[1]);
  auto *y = reinterpret_cast<int *>(own[2]);
  int &product = *static_cast<int *>(work->scratch);
  for (auto i = work->first * work->groupSize[0];
       i < std::min(work->end * work->groupSize[0], work->items[0]); ++i) {
    product = static_cast<int>(own[0]) * x[i];
    y[i] += product;
  }
}

extern "C" const kiln::detail::HostEntry axpy{runAxpy, sizeof(int), 0};
