// A kernel library for the test drivers, described by hand, whose kernels are host functions.
#pragma once

#include "runtime-stub/format/manifest/manifest.hpp"
#include "test/runtime-stub/drivers/machine.hpp"

#include <kiln/runtime.hpp>

namespace kiln::test {

inline const std::vector<std::string> everyTarget{"cuda:gpu", "amd-gfx90a", "intel-tgl"};

/// With a variant for each target, whose binary is the target's name, of:
///   axpy(int a, span<const int> x, span<int> y)   y[i] += a * x[i]
///   bump(view<int, 2> image)                      ++image(x, y)
///   count(span<uint64_t> sums)                    adds the number of items, and the sums of their ids
///   report(int limit)                             prints each id, and fails for one at or above the limit
///   tile(span<int> unused)                        grouped, with dynamic local memory; does nothing
///   spill(int value, span<int> out)               out[0] = value, with both passed in the overflow buffer
detail::Manifest testManifest(const std::vector<std::string> &targets = everyTarget);

/// Also makes the test drivers this process's drivers. A variant whose file is an absolute path gets
/// that file as its binary.
library openLibrary(const detail::Manifest &manifest = testManifest());
void useTestDrivers();

/// Gives axpy another variant.
detail::Variant &addVariant(detail::Manifest &manifest, const std::string &target, const std::string &binary);

} // namespace kiln::test
