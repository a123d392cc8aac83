#include "runtime-stub/core/filter.hpp"
#include "test/runtime-stub/fixture.hpp"

#include <thread>

namespace kiln::test {
namespace {

/// Where a launch on host arrays runs.
device launchDevice(const library &sample) {
  Ints y(1);
  return sample.launch("axpy", range{1}, 1, y, y).device();
}

} // namespace

DRIVER_TEST("Devices describe themselves as targets") {
  const auto all = devices();
  REQUIRE(all.size() == 6);
  CHECK(all[5].filter() == "host:cpu:0");
  CHECK(all[1].filter() == "cuda:gpu:1");
  CHECK(all[2] != all[3]);
  CHECK_THAT(all[1].id(),
             ContainsSubstring("b1b1")); // From cuDeviceGetUuid_v2, which tells the parts of a card apart.
  CHECK(machine.calls["zeInitDrivers"] == 2);
  CHECK(machine.calls["zeDeviceGet"] == 2);
  CHECK_THAT(all[0].descriptor(),
             ContainsSubstring("arch=sm_90") && ContainsSubstring("local_memory=232448,ptx=8.4"));
  CHECK_THAT(all[2].descriptor(),
             ContainsSubstring("arch=gfx90a:sramecc+:xnack-") && ContainsSubstring("sizes=64,"));
  CHECK_THAT(all[4].descriptor(), ContainsSubstring("fp64=off") && ContainsSubstring("spirv=1.2") &&
                                      ContainsSubstring("subgroups=on"));
  for (const device &each : all) {
    CHECK(print(std::get<detail::ParsedTargets>(detail::parseTargets(each.descriptor())).targets[0]) ==
          each.descriptor());
    CHECK(device{each.filter()} == each);
  }
}

DRIVER_TEST("Filters choose the best device that they match") {
  const auto [filter, index] = GENERATE(table<const char *, int>({{"gpu", 0},
                                                                  {"1", 1},
                                                                  {"gpu:3", 3},
                                                                  {" HIP : Gpu : 1 ", 3},
                                                                  {"1:hip", 3},
                                                                  {"level_zero,hip", 2},
                                                                  {"cpu,4", 4}}));
  CHECK(device{filter} == device{index});
}

DRIVER_TEST("A malformed filter and an absent device are different errors, and both list the devices") {
  for (const char *filter : {"-1", "abc", "gpu:cpu", "opencl:gpu:0:1", "", "gpu,", "cuda::0"}) {
    const error failure = errorOf([&] { return device{filter}; });
    CHECK(failure.status() == KILN_ERROR_FILTER_SYNTAX);
    CHECK_THAT(failure.what(), ContainsSubstring("4  level_zero:gpu:0  Test Iris"));
  }
  for (const char *filter : {"cuda:cpu:0", "hip:2", "6", "vulkan"}) {
    const error failure = errorOf([&] { return device{filter}; });
    CHECK(failure.status() == KILN_ERROR_NO_DEVICE);
    CHECK_THAT(failure.what(), ContainsSubstring("0  cuda:gpu:0  Test Hopper"));
  }
  CHECK_THROWS_WITH(device{"cdua"}, ContainsSubstring("did you mean 'cuda'?"));
}

TEST_CASE("ONEAPI_DEVICE_SELECTOR has its own grammar") {
  const auto shows = [](const char *text) {
    stub::Filter selector;
    REQUIRE(stub::parseSelector(text, selector).empty());
    detail::Capabilities secondGpu;
    secondGpu.backend = detail::Backend::LevelZero;
    secondGpu.deviceType = detail::DeviceType::Gpu;
    return stub::isVisible(selector, secondGpu, 1);
  };
  for (const char *text :
       {"", "*:*", "LEVEL_ZERO:gpu", "opencl:*;level_zero:0,1", "!opencl:*", "level_zero:1.*"})
    CHECK(shows(text));
  for (const char *text : {"opencl:*", "*:cpu", "level_zero:0", "*:gpu;!level_zero:1", "!*:gpu", "*:fpga"})
    CHECK_FALSE(shows(text));
  for (const char *text : {"gpu", "level_zero", "level_zero:", "nonsense:*", "*:gpu:0", "*:0.x"}) {
    stub::Filter selector;
    CHECK_FALSE(stub::parseSelector(text, selector).empty());
  }
}

DRIVER_TEST("The default device is one that has a binary") {
  const library spirvOnly = openLibrary(testManifest({"level_zero:gpu"}));
  CHECK(device{} == device{"cuda:0"});
  CHECK(spirvOnly.best_device() == device{"level_zero"});
  CHECK(launchDevice(spirvOnly) == device{"level_zero"});
}

DRIVER_TEST("Falling back to the host while a GPU is present is logged") {
  const auto logOfChoice = [](const std::vector<std::string> &targets) {
    const library sample = openLibrary(testManifest(targets));
    kiln_device *chosen = nullptr;
    setenv("KILN_LOG", "1", 1);
    const std::string log = writtenTo(stderr, [&] { kiln_current_device(sample.handle(), &chosen); });
    unsetenv("KILN_LOG");
    return log;
  };
  CHECK_THAT(
      logOfChoice({"host:cpu", "amd-gfx1100"}),
      ContainsSubstring("'sample' falls back to the host, although Test Hopper (cuda:gpu:0) is present"));
  CHECK_THAT(logOfChoice({"host:cpu", "amd-gfx90a"}),
             ContainsSubstring("runs on Test Instinct") && !ContainsSubstring("falls back"));
}

DRIVER_TEST("KILN_DEVICE takes the best match on which the library runs") {
  setenv("KILN_DEVICE", "cuda,hip", 1);
  CHECK(launchDevice(openLibrary(testManifest({"amd-gfx90a", "intel-tgl"}))) == device{"hip:0"});
  setenv("KILN_DEVICE", "gpu:gpu", 1);
  CHECK_THROWS_WITH(launchDevice(openLibrary()), ContainsSubstring("syntax error in KILN_DEVICE"));
  unsetenv("KILN_DEVICE");
}

DRIVER_TEST("A device that needs a demoted variant ranks last") {
  auto manifest = testManifest();
  manifest.kernels[1].variants[0].fp64 = detail::Fp64Use::Demoted;
  CHECK(openLibrary(manifest).best_device() == device{"hip:0"});
}

DRIVER_TEST("If no device runs the whole library, each kernel finds its own") {
  auto manifest = testManifest({"intel-tgl"});
  manifest.kernels[1].variants.clear();
  const library sample = openLibrary(manifest);
  CHECK(errorOf([&] { sample.best_device(); }).status() == KILN_ERROR_NO_VARIANT);
  CHECK(launchDevice(sample) == device{"level_zero"});
}

DRIVER_TEST("Each launch runs on its own thread's current default") {
  const library sample = openLibrary();
  CHECK(launchDevice(sample) == device{0});
  set_default_device(1);
  CHECK(launchDevice(sample) == device{1});
  std::vector<device> seen;
  std::thread([&] {
    seen.push_back(launchDevice(sample));
    set_default_device(device{4});
    seen.push_back(launchDevice(sample));
  }).join();
  CHECK(seen == std::vector{device{0}, device{4}});
  CHECK(launchDevice(sample) == device{1});
  CHECK(machine.launches.back().device == 1);
}

DRIVER_TEST("Scopes nest, restore on exceptions, and give way to buffers") {
  const library sample = openLibrary();
  set_default_device(1);
  const device_scope outer{device{2}};
  const queue q{device{4}};
  CHECK_THROWS([&] {
    const device_scope inner{q};
    CHECK(current_queue() == q);
    CHECK(launchDevice(sample) == device{4});
    throw std::runtime_error("leave");
  }());
  CHECK(current_device() == device{2});
  const buffer<int> y{device{3}, 1, 0};
  CHECK(sample.launch("axpy", range{1}, 1, y, y).device() == device{3});
}

DRIVER_TEST("Hooks run in order, and in reverse when the scope is left") {
  std::string trace;
  for (const char *key : {"a", "b"})
    add_scope_hook(
        key, [&, key](const device &d) { trace += std::string("+") + key + d.backend(); },
        [&, key](const device &) { trace += std::string("-") + key; });
  CHECK(scope_hooks() == std::vector<std::string>{"a", "b"});
  CHECK_THROWS(add_scope_hook("a", [](const device &) {}, [](const device &) {}));
  {
    const device_scope scope{"hip"};
    remove_scope_hook("b");
  }
  CHECK(trace == "+ahip+bhip-b-a");

  trace.clear();
  add_scope_hook("bad", [](const device &) { throw std::runtime_error("no"); }, [](const device &) {});
  CHECK_THROWS_WITH(device_scope{"hip"}, "the scope hook 'bad' failed: no");
  CHECK(trace == "+ahip-a");
  CHECK(current_device() == device{0});
  remove_scope_hook("a");
  remove_scope_hook("bad");
  CHECK_THROWS(remove_scope_hook("a"));
}

} // namespace kiln::test
