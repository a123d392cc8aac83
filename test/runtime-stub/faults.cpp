// Makes every call of CUDA, HIP, Level Zero and OpenCL fail in turn, on the test drivers. An error or the log
// must name the call, other devices must stay, nothing may leak, and the next try must work.
#include "runtime-stub/cuda/api.hpp"
#include "runtime-stub/hip/api.hpp"
#include "runtime-stub/level_zero/api.hpp"
#include "runtime-stub/opencl/api.hpp"
#include "test/runtime-stub/fault_injection.hpp"
#include "test/runtime-stub/test_library.hpp"
#include "test/support/capture.hpp"

#include <climits>
#include <dlfcn.h>
#include <set>
#include <thread>
#include <utility>

namespace kiln::stub {

#define WRAP_BOTH(name, cuda, hip, ...) KILN_WRAP(cuda, __VA_ARGS__) KILN_WRAP(hip, __VA_ARGS__)
using Wrappers = std::vector<test::Wrapped>;
// clang-format off
namespace module_api { static Wrappers wrappers() { return {KILN_MODULE_API_FUNCTIONS(WRAP_BOTH)}; } }
namespace cuda { static Wrappers wrappers() { return {KILN_CUDA_FUNCTIONS(KILN_WRAP)}; } }
namespace hip { static Wrappers wrappers() { return {KILN_HIP_FUNCTIONS(KILN_WRAP)}; } }
namespace ze { static Wrappers wrappers() { return {KILN_ZE_FUNCTIONS(KILN_WRAP)}; } }
namespace cl { static Wrappers wrappers() { return {KILN_OPENCL_FUNCTIONS(KILN_WRAP) KILN_OPENCL_OPTIONAL_FUNCTIONS(KILN_WRAP)}; } }
// clang-format on

} // namespace kiln::stub

namespace kiln::test {
namespace {

using Names = std::set<std::string_view>;

std::vector<Wrapped> allWrappers;

/// These only add words to another call's failure.
const Names describers{"cuGetErrorName", "hipGetLastError", "clGetProgramBuildInfo",
                       "zeModuleBuildLogGetString", "zeModuleBuildLogDestroy"};
/// A failure of these is their answer for memory that the driver does not know.
const Names probes{"cuPointerGetAttribute", "hipPointerGetAttribute", "zeMemGetAllocProperties"};
/// Without these, none of the API's devices can be found.
const Names roots{"cuInit", "cuDeviceGetCount", "hipInit", "hipGetDeviceCount", "clGetPlatformIDs"};

std::string_view backendOf(std::string_view call) {
  return call.starts_with("cu")    ? "cuda"
         : call.starts_with("hip") ? "hip"
         : call.starts_with("ze")  ? "level_zero"
                                   : "opencl";
}

void *resolveWrapped(const char *library, const char *symbol) {
  return wrap(allWrappers, symbol,
              backendOf(symbol) == "opencl" ? dlsym(RTLD_DEFAULT, symbol) : fake::resolve(library, symbol));
}

void useEverything(const device &where, void *foreignQueue) {
  const library sample =
      openLibrary(testManifest({"cuda:gpu", "amd-gfx90a", "level_zero:gpu", "opencl:gpu"}));
  const queue timed{where, timing::on}, other{where};
  const buffer<int> x{where, 1, 2}, copy{where, 1};
  std::vector<int> y{1};
  const event doubled = sample.launch("axpy", range{1}.on(timed), 1, x, x);
  sample.launch("axpy", range{1}.on(other), 1, x, y);
  doubled.seconds();
  sample.launch("axpy", range{1}.on(timed), 0, x, x); // Its event goes while it is in flight.
  sample.launch("report", range{1}.on(other), 1).wait();
  sample.launch("tile", groups{1}.group(8).local_bytes(64).on(other), x);
  sample.launch("spill", range{1}.on(other), y[0], x).wait();
  x.copy_to(copy);
  queue::adopt(where, where.backend() == "opencl" ? foreignQueue : other.native()).wait();
  if (copy.to_vector() != std::vector{5} ||
      buffer<int>::adopt(where, x.native(), 1).to_vector() != std::vector{5})
    throw error(KILN_ERROR_KERNEL_FAILED, "a wrong result");
}

/// The messages of what failed.
std::string attempt(const device &where, void *foreignQueue) {
  std::string messages;
  const auto noteFailureOf = [&](const auto &action) {
    try {
      action();
    } catch (const error &thrown) {
      messages += thrown.what();
    }
  };
  // A thread takes its queues with it.
  writtenTo(stdout, [&] { std::thread(noteFailureOf, [&] { useEverything(where, foreignQueue); }).join(); });
  noteFailureOf([&] { where.wait(); });
  return messages;
}

bool holds(bool condition, const std::string &complaint) {
  if (!condition)
    std::printf("%s\n", complaint.c_str());
  return condition;
}

bool behaves() {
  useTestDrivers();
  kiln_set_driver_resolver(resolveWrapped);
  setenv("KILN_LOG", "1", 1);
  void *const foreignQueue = fake::createForeignOpenClQueue();
  std::vector<device> own;
  std::size_t absent = 8;
  bool struckDiscovery = false;
  std::string first, second;
  const std::string log = writtenTo(stderr, [&] {
    own = devices();
    absent -= own.size();
    struckDiscovery = fault.hasStruck();
    std::erase_if(own, [](const device &each) { return each.backend() != backendOf(fault.call); });
    if (own.empty())
      return;
    // The second card, so that the stub must switch to it.
    first = attempt(own.back(), foreignQueue);
    if (fault.hasStruck())
      second = attempt(own.back(), foreignQueue);
  });
  const auto names = [](const std::string &text) { return text.find(fault.call) != std::string::npos; };
  // A release has no status, and neither have the calls that surround it.
  const bool mayOnlyLog = struckDiscovery || releases(fault.call) || fault.call == "zeEventHostSynchronize" ||
                          fault.call.starts_with("cuCtx") || fault.call.ends_with("etDevice");
  const fake::Machine &machine = fake::machine();
  return holds(absent == (!struckDiscovery             ? 0
                          : roots.contains(fault.call) ? 2
                                                       : 1),
               "wrong devices") &&
         holds(first.empty() ? !fault.hasStruck() || (mayOnlyLog && names(log)) : names(first),
               "it says: " + first) &&
         holds(second.empty(), "the next try says: " + second) &&
         holds(machine.violations.empty(), machine.violations.empty() ? "" : machine.violations.front()) &&
         holds(machine.objects.size() == 1 && machine.objects.at(foreignQueue)->localBytes == 0, "a leak");
}

bool allocatesAtSecondTry() {
  kiln_set_driver_resolver(resolveWrapped);
  kiln_buffer *made = nullptr;
  return kiln_buffer_create(device{"opencl"}.handle(), 4, &made) == KILN_OK;
}

/// A driver may allocate a buffer at its first use, which then needs the room of those that were released.
bool freesReleasedBuffers() {
  useTestDrivers();
  kiln_set_driver_resolver(resolveWrapped);
  const Fault planned = std::exchange(fault, {});
  const device_scope scope{"opencl"};
  const library sample = openLibrary(testManifest({"opencl:gpu"}));
  const buffer<int> x{device{}, 1, 1}, y{device{}, 1};
  const queue other{};
  {
    const buffer<int> released{device{}, 1, 1};
    sample.launch("axpy", range{1}.on(other), 1, released, released);
  }
  fault = planned;
  try {
    sample.launch("axpy", range{1}, 1, x, x);
    x.copy_to(y);
    y.to_vector();
  } catch (const error &thrown) {
    return holds(std::string_view(thrown.what()).find(fault.call) != std::string_view::npos, thrown.what()) &&
           holds(callsPassed["clReleaseMemObject"] == 1, "a released buffer is kept");
  }
  return false;
}

/// The bytes that the OpenCL cards answer with in place of their own.
std::map<unsigned, std::string> posedAnswers;

int describeAsPosed(void *device, unsigned key, std::size_t room, void *value, std::size_t *needed) {
  const auto real = reinterpret_cast<decltype(&describeAsPosed)>(dlsym(RTLD_DEFAULT, "clGetDeviceInfo"));
  if (!posedAnswers.contains(key))
    return real(device, key, room, value, needed);
  if (needed != nullptr)
    *needed = posedAnswers[key].size();
  posedAnswers[key].copy(static_cast<char *>(value), room);
  return 0;
}

void poseOpenCl(std::map<unsigned, std::string> answers) {
  posedAnswers = std::move(answers);
  useTestDrivers();
  kiln_set_driver_resolver([](const char *library, const char *symbol) {
    return symbol == std::string_view("clGetDeviceInfo") ? reinterpret_cast<void *>(describeAsPosed)
                                                         : resolveWrapped(library, symbol);
  });
}

bool leavesOutOldOpenCl() {
  poseOpenCl({{stub::cl::DEVICE_VERSION, "OpenCL 1.1"}});
  return std::ranges::none_of(devices(), [](const device &each) { return each.backend() == "opencl"; });
}

std::string asBytes(std::initializer_list<std::uint32_t> words) {
  return {reinterpret_cast<const char *>(words.begin()), 4 * words.size()};
}

/// CUDA lists the cards whose UUIDs repeat 0xa0 and 0xa1, and HIP those on the buses 0 and 1. The library has
/// no variant for either, and their devices are not selected.
template <bool IsAmd, std::uint32_t Card>
bool choosesCardIfVendorListsIt() {
  setenv(IsAmd ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", "2,3", 1);
  setenv("ONEAPI_DEVICE_SELECTOR", "opencl:*;host:*", 1);
  poseOpenCl({{stub::cl::DEVICE_EXTENSIONS, "cl_khr_device_uuid cl_khr_pci_bus_info"},
              {stub::cl::DEVICE_VENDOR_ID, asBytes({IsAmd ? 0x1002 : 0x10de})},
              {stub::cl::DEVICE_UUID_KHR, std::string(16, static_cast<char>(0xa0 + Card))},
              {stub::cl::DEVICE_PCI_BUS_INFO_KHR, asBytes({0, Card, 0, 0})}});
  return openLibrary(testManifest({"opencl:gpu", "host:cpu"})).best_device().backend() ==
         (Card < 2 ? "opencl" : "host");
}

bool refusesToStoreAddresses() {
  poseOpenCl({});
  auto manifest = testManifest({"opencl:gpu"});
  manifest.kernels[2].variants[0].storedAddresses = {{0, 0}};
  std::vector<std::uint64_t> sums(3);
  try {
    openLibrary(manifest).launch("count", range{1}, sums);
  } catch (const error &thrown) {
    return std::string_view(thrown.what()).find("'sums': the kernel stores addresses") !=
           std::string_view::npos;
  }
  return false;
}

/// No real driver of the tests lacks these.
bool knowsWhatOpenClLacks() {
  kiln_set_driver_resolver(resolveWrapped);
  const std::string descriptor{device{"opencl"}.descriptor()};
  return holds(descriptor.find("subgroups=off") != std::string::npos &&
                   descriptor.find("device_fences=off") != std::string::npos,
               descriptor);
}

} // namespace
} // namespace kiln::test

int main() {
  using namespace kiln::stub;
  using namespace kiln::test;
  for (const auto list : {module_api::wrappers, cuda::wrappers, hip::wrappers, ze::wrappers, cl::wrappers})
    std::ranges::copy(list(), std::back_inserter(allWrappers));
  Tally tally;
  for (const Wrapped &each : allWrappers)
    if (each.canFail && !describers.contains(each.name) && !probes.contains(each.name))
      tally.inject(each.name, -14, INT_MAX, behaves); // OpenCL's failed command, and unknown to the others.
  tally.inject("clCreateBuffer", cl::OUT_OF_RESOURCES, 1, allocatesAtSecondTry);
  for (const char *call : {"clEnqueueNDRangeKernel", "clEnqueueCopyBuffer", "clEnqueueReadBuffer"})
    tally.inject(call, cl::MEM_OBJECT_ALLOCATION_FAILURE, 1, freesReleasedBuffers);
  tally.endure("OpenCL 1.1", leavesOutOldOpenCl);
  tally.endure("a card that CUDA lists", choosesCardIfVendorListsIt<false, 1>);
  tally.endure("a card that CUDA hides", choosesCardIfVendorListsIt<false, 2>);
  tally.endure("a card that HIP lists", choosesCardIfVendorListsIt<true, 1>);
  tally.endure("a card that HIP hides", choosesCardIfVendorListsIt<true, 2>);
  tally.endure("a card without addresses", refusesToStoreAddresses);
  return knowsWhatOpenClLacks() ? tally.report() : 1;
}
