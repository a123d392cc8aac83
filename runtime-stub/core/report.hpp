// Status buffers, through which kernels fail and print.
#pragma once

#include "runtime-stub/core/driver.hpp"

namespace kiln::stub {

/// A status buffer, and the variant whose launches have written to it since the last wait.
struct Report {
  Handle memory = nullptr;
  bool prints = false; ///< It has room for print records.
  bool isClean = false;
  const table::Kernel *kernel = nullptr;
  const table::Variant *variant = nullptr;
};

/// Allocates the buffer if it has none, and clears it if it needs that.
Status prepareReport(Driver &driver, Handle queue, Report &report);

/// Waits for the queue, writes what was printed to standard output, and returns a kernel's failure.
Status deliverReport(Driver &driver, Handle queue, Report &report);

/// Fills a message's fields as std::format would.
std::string formatMessage(std::string_view text, std::string_view types,
                          std::span<const std::uint64_t> values);

} // namespace kiln::stub
