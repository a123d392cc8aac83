// Makes each Vulkan call that can fail do so, at each of its first calls, over a real driver. The stub must
// name the call, leak nothing and work at the next try; after a lost device it must go on failing.
#include "runtime-stub/vulkan/api.hpp"
#include "test/runtime-stub/fault_injection.hpp"

#include <kiln-sample-kernels.kiln.hpp>

#include <dlfcn.h>

namespace kiln::test {
namespace {

#define WRAP(name) KILN_WRAP(name, std::remove_pointer_t<PFN_##name>)
const std::vector<Wrapped> vulkanWrappers{KILN_VK_FUNCTIONS(WRAP)};

void *inLoader(const char *symbol) { return dlsym(dlopen("libvulkan.so.1", RTLD_NOW), symbol); }

/// The counter is read only after a wait that timed out, so every other one does.
VkResult waitOrTimeOut(VkDevice device, const VkSemaphoreWaitInfo *info, std::uint64_t timeout) {
  static const auto real = reinterpret_cast<PFN_vkWaitSemaphores>(inLoader("vkWaitSemaphores"));
  static bool timesOut = false;
  timesOut = !timesOut;
  return timesOut ? VK_TIMEOUT : real(device, info, timeout);
}

void *resolveVulkan(const char *, const char *symbol) {
  return wrap(vulkanWrappers, symbol,
              symbol == std::string_view("vkWaitSemaphores") ? reinterpret_cast<void *>(waitOrTimeOut)
                                                             : inLoader(symbol));
}

error tryLaunches() {
  try {
    const queue timed{device{"vulkan"}, timing::on};
    std::vector<float> values{1 + 0x1p-20F, 1 - 0x1p-20F, -1};
    sample::fuse(range{1}.on(timed), values).seconds();
    // Command buffers are reset only once all of them have been used.
    const buffer<int> count{timed.device(), 1, 0};
    const buffer<int> one{timed.device(), 1, 1};
    const int launches = fault.call == "vkResetCommandBuffer" ? 300 : 1;
    for (int i = 0; i < launches; ++i)
      sample::axpy(range{1}, 1, one, count);
    if (values[0] != -0x1p-40F || count.to_vector()[0] != launches)
      _exit(3);
    return {KILN_OK, ""};
  } catch (const error &thrown) {
    return thrown;
  }
}

/// After `tryLaunches` that is a shared block and the staging ring, two modules, and pipelines for them and
/// for a probe.
bool holdsOnlyWhatItNeeds() {
  const auto live = [](const char *create, const char *destroy) {
    return callsPassed[create] - callsPassed[destroy];
  };
  return live("vkCreateBuffer", "vkDestroyBuffer") == 2 && live("vkAllocateMemory", "vkFreeMemory") == 2 &&
         live("vkCreateShaderModule", "vkDestroyShaderModule") == 2 &&
         live("vkCreateComputePipelines", "vkDestroyPipeline") == 3 && callsPassed["vkCreateDevice"] == 1 &&
         callsPassed["vkCreateCommandPool"] == 1 && callsPassed["vkCreateSemaphore"] == 1 &&
         callsPassed["vkCreatePipelineLayout"] == 1 && callsPassed["vkCreateQueryPool"] == 1;
}

bool vulkanBehaves() {
  kiln_set_driver_resolver(resolveVulkan);
  const error first = tryLaunches();
  if (!fault.hasStruck())
    return first.status() == KILN_OK;
  if (fault.call == "vkCreateInstance" || fault.call.starts_with("vkEnumerate"))
    return first.status() == KILN_ERROR_NO_DEVICE ||
           first.status() == KILN_OK; // Another device may take its place.
  if (std::string_view(first.what()).find(fault.call) == std::string_view::npos)
    return false;
  if (fault.code == VK_ERROR_DEVICE_LOST)
    return first.status() == KILN_ERROR_DRIVER && tryLaunches().status() == KILN_ERROR_DRIVER;
  return first.status() == KILN_ERROR_OUT_OF_MEMORY && tryLaunches().status() == KILN_OK &&
         holdsOnlyWhatItNeeds();
}

/// The layers object if the buffer's memory goes while the copy's first parts are in flight.
bool abandonsLongCopy() {
  kiln_set_driver_resolver(resolveVulkan);
  try {
    const buffer<char> large{device{"vulkan"}, std::vector<char>(20 << 20)};
    return !fault.hasStruck();
  } catch (const error &thrown) {
    return thrown.status() == KILN_ERROR_OUT_OF_MEMORY;
  }
}

/// Gives the stub `replacement` in the place of one call. A process does this once.
void replaceCall(std::string_view call, auto *replacement) {
  static const std::pair replaced{call, reinterpret_cast<void *>(replacement)};
  kiln_set_driver_resolver([](const char *library, const char *symbol) {
    return symbol == replaced.first ? replaced.second : resolveVulkan(library, symbol);
  });
}

template <int Release>
void poseAsLavapipe(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(inLoader("vkGetPhysicalDeviceProperties2"))(
      device, properties);
  for (auto *next = static_cast<VkBaseOutStructure *>(properties->pNext); next != nullptr; next = next->pNext)
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) {
      auto &driver = *reinterpret_cast<VkPhysicalDeviceVulkan12Properties *>(next);
      driver.driverID = VK_DRIVER_ID_MESA_LLVMPIPE;
      std::snprintf(driver.driverInfo, sizeof driver.driverInfo, "Mesa %d.3.6 (LLVM 15.0.6)", Release);
    }
}

template <int Release, kiln_status Expected>
bool judgesLavapipe() {
  replaceCall("vkGetPhysicalDeviceProperties2", &poseAsLavapipe<Release>);
  return tryLaunches().status() == Expected;
}

void allowThreeAllocations(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(inLoader("vkGetPhysicalDeviceProperties2"))(
      device, properties);
  properties->properties.limits.maxMemoryAllocationCount = 3;
}

bool keepsToAllocationCount() {
  replaceCall("vkGetPhysicalDeviceProperties2", allowThreeAllocations);
  constexpr std::size_t large = 20 << 20;
  const buffer<char> first{device{"vulkan"}, large}, small{first.device(), 1};
  kiln_buffer *second = nullptr;
  return kiln_buffer_create(first.device().handle(), large, &second) == KILN_ERROR_OUT_OF_MEMORY &&
         tryLaunches().status() == KILN_OK && callsPassed["vkAllocateMemory"] == 3;
}

VkDeviceAddress noAddressAtFirst(VkDevice device, const VkBufferDeviceAddressInfo *info) {
  static const auto real =
      reinterpret_cast<PFN_vkGetBufferDeviceAddress>(inLoader("vkGetBufferDeviceAddress"));
  static int count = 0;
  return ++count == 1 ? UINT64_MAX : real(device, info);
}

bool refusesUnmappedMemory() {
  replaceCall("vkGetBufferDeviceAddress", noAddressAtFirst);
  return std::string_view(tryLaunches().what()).find("vkGetBufferDeviceAddress") != std::string_view::npos &&
         tryLaunches().status() == KILN_OK && holdsOnlyWhatItNeeds();
}

} // namespace
} // namespace kiln::test

int main() {
  using namespace kiln::test;
  Tally tally;
  for (const Wrapped &each : vulkanWrappers)
    if (each.canFail)
      tally.inject(each.name, VK_ERROR_OUT_OF_HOST_MEMORY, 3, vulkanBehaves);
  for (const char *call : {"vkQueueSubmit", "vkWaitSemaphores", "vkGetSemaphoreCounterValue"})
    tally.inject(call, VK_ERROR_DEVICE_LOST, 3, vulkanBehaves);
  tally.inject("vkQueueSubmit", VK_ERROR_OUT_OF_HOST_MEMORY, 3, abandonsLongCopy);
  tally.endure("lavapipe 24", judgesLavapipe<24, KILN_ERROR_NO_DEVICE>);
  tally.endure("lavapipe 25", judgesLavapipe<25, KILN_OK>);
  tally.endure("memory with no address", refusesUnmappedMemory);
  tally.endure("a limit of three allocations", keepsToAllocationCount);
  return tally.report();
}
