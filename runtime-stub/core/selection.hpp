// Which of a kernel's variants runs on a device, live or described.
#pragma once

#include "runtime-stub/format/library_table.hpp"

namespace kiln::stub {

struct Candidate {
  const detail::table::Variant *variant;
  std::string refusal; ///< Empty if it fits.
};

/// Every variant: those that fit, the best first, and then the others.
std::vector<Candidate> rankVariants(const detail::table::Kernel &kernel, const detail::Capabilities &device);

/// From worst to best. With Flushed, doubles are native on a device that may lose their subnormals.
enum class Fit : std::uint8_t { None, Demoted, Flushed, Full };

/// How well the worst of the kernels runs.
Fit fitOf(std::span<const detail::table::Kernel> kernels, const detail::Capabilities &device);

/// A line for each refused variant and each skipped target.
std::string describeRefusals(const detail::table::Kernel &kernel, const std::vector<Candidate> &candidates);

} // namespace kiln::stub
