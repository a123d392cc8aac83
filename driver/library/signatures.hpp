#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"

namespace kiln {

struct SignatureDifference {
  std::optional<size_t> arg; ///< Unset if the number of parameters differs.
  std::string text;
};

/// How one kernel's parameters differ between two targets, naming the field where a struct's layout does.
std::optional<SignatureDifference> compareSignatures(const detail::Kernel &first,
                                                     std::string_view firstTarget,
                                                     const detail::Kernel &second,
                                                     std::string_view secondTarget);

/// Drops each default that `other`, the same kernel for another target, does not share.
void keepCommonDefaults(detail::Kernel &kernel, const detail::Kernel &other);

} // namespace kiln
