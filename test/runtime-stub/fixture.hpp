#pragma once

#include "test/runtime-stub/test_library.hpp"
#include "test/support/capture.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kiln::test {

using Catch::Matchers::ContainsSubstring;
using Ints = std::vector<int>;

/// Starts with clean counters, and checks at the end that no driver was misused.
struct TestDrivers {
  fake::Machine &machine = fake::machine();

  TestDrivers() {
    useTestDrivers();
    machine.launches.clear();
    machine.bytesToHost = 0;
  }
  ~TestDrivers() {
    reset_default_device();
    for (const std::string &violation : machine.violations)
      FAIL_CHECK(violation);
    CHECK(fake::currentCudaContext() == nullptr);
    CHECK(fake::currentHipDevice() == 0);
    machine.violations.clear();
  }
};

inline error errorOf(const auto &action) {
  try {
    action();
  } catch (const error &thrown) {
    return thrown;
  }
  return {KILN_OK, "nothing was thrown"};
}

} // namespace kiln::test

#define DRIVER_TEST(name) TEST_CASE_METHOD(kiln::test::TestDrivers, name)
/// The second card of each API that has two, so that the stub must switch to it.
#define EACH_API()                                                                                           \
  kiln::device { GENERATE("cuda:1", "hip:1", "level_zero") }
