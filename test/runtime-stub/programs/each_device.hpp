#pragma once

#include <kiln-sample-kernels.kiln.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using Catch::Matchers::ContainsSubstring;
using Ints = std::vector<int>;

inline std::vector<kiln::device> usableDevices() {
  auto all = kiln::devices();
  std::erase_if(all,
                [](const kiln::device &d) { return !sample::library().explain("axpy", d).front().chosen(); });
  REQUIRE_FALSE(all.empty());
  return all;
}

#define ON_EACH_DEVICE()                                                                                     \
  const kiln::device device = GENERATE(from_range(usableDevices()));                                         \
  CAPTURE(device.filter());                                                                                  \
  const kiln::device_scope scope { device }

/// Empty if it throws none. Catch2's shared library has another C++ runtime than this program, and cannot
/// read its exceptions.
inline std::string messageOfError(const auto &action) {
  try {
    action();
  } catch (const kiln::error &error) {
    return error.what();
  }
  return "";
}
