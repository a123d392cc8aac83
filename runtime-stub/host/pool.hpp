// The threads that help a caller through a large launch.
#pragma once

#include <cstdint>

namespace kiln::stub {

/// Calls `work(context, 0)`, and `work(context, number)` on each helper that wakes before that call returns;
/// then waits for those. Helpers have the numbers from 1 to `threads - 1`, and start on first use. One caller
/// at a time.
void shareWork(std::uint32_t threads, void (*work)(void *context, std::uint32_t number), void *context);

} // namespace kiln::stub
