// Makes each Vulkan call that can fail do so, at each of its first calls, over a real driver. The stub must
// name the call, leak nothing and work at the next try; after a lost device it must go on failing.
#include "runtime-stub/vulkan/api.hpp"
#include "test/runtime-stub/fault_injection.hpp"

#include <kiln-sample-kernels.kiln.hpp>
#include <kiln-vulkan-kernels.kiln.hpp>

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

std::map<std::string_view, void *> replaced;

/// Gives the stub `replacement` in the place of a call.
void replaceCall(std::string_view call, auto *replacement) {
  replaced[call] = reinterpret_cast<void *>(replacement);
  kiln_set_driver_resolver([](const char *library, const char *symbol) {
    return replaced.contains(symbol) ? replaced.at(symbol) : resolveVulkan(library, symbol);
  });
}

#define REAL(name) reinterpret_cast<PFN_##name>(inLoader(#name))
#define CHAINED(Type, name, head) chained<Type>(head, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name)

/// A stand-in if the struct is not asked for.
template <class Struct>
Struct &chained(void *head, VkStructureType type) {
  static Struct unasked;
  auto *link = static_cast<VkBaseOutStructure *>(head);
  while (link != nullptr && link->sType != type)
    link = link->pNext;
  return link != nullptr ? *reinterpret_cast<Struct *>(link) : unasked;
}

VkPhysicalDeviceVulkan12Properties &ofVulkan12(VkPhysicalDeviceProperties2 &properties) {
  return CHAINED(VkPhysicalDeviceVulkan12Properties, VULKAN_1_2_PROPERTIES, &properties);
}

/// Changes what the device says of itself.
void pose(void (*change)(VkPhysicalDeviceProperties2 &)) {
  static const auto kept = change;
  replaceCall(
      "vkGetPhysicalDeviceProperties2",
      +[](VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
        REAL(vkGetPhysicalDeviceProperties2)(device, properties);
        kept(*properties);
      });
}

template <int Release>
void poseAsLavapipe(VkPhysicalDeviceProperties2 &properties) {
  auto &driver = ofVulkan12(properties);
  driver.driverID = VK_DRIVER_ID_MESA_LLVMPIPE;
  std::snprintf(driver.driverInfo, sizeof driver.driverInfo, "Mesa %d.3.6 (LLVM 15.0.6)", Release);
}

template <int Release, kiln_status Expected>
bool judgesLavapipe() {
  pose(poseAsLavapipe<Release>);
  return tryLaunches().status() == Expected;
}

bool keepsToAllocationCount() {
  pose([](VkPhysicalDeviceProperties2 &device) { device.properties.limits.maxMemoryAllocationCount = 3; });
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

bool throwsWith(std::string_view text, const auto &action) {
  try {
    action();
  } catch (const error &thrown) {
    return std::string_view(thrown.what()).find(text) != std::string_view::npos;
  }
  return false;
}

template <std::uint32_t Vendor>
void poseAsCard(VkPhysicalDeviceProperties2 &device) {
  device.properties.vendorID = Vendor;
  device.properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

/// No vendor's own API is there to ask.
template <std::uint32_t Vendor>
bool heedsVariable(const char *name) {
  pose(poseAsCard<Vendor>);
  const auto defaultWith = [&](const char *list) {
    setenv(name, list, 1);
    return sample::best_device().backend();
  };
  return defaultWith("0") == "vulkan" && defaultWith("") == "host" && defaultWith("-1,0") == "host" &&
         defaultWith("1") == "host" && throwsWith(name, [] { return device{"gpu"}; }) &&
         throwsWith(name, [] { shaders::best_device(); }) && device{"vulkan"}.backend() == "vulkan";
}

bool splitsLongLaunches() {
  pose(poseAsCard<0x1002>);
  constexpr std::size_t width = 5'000'000;
  const queue timed{device{"vulkan"}, timing::on};
  const buffer<int> image{timed.device(), 2 * width, 0};
  const int before = callsPassed["vkQueueSubmit"];
  // Only the general entry point counts down, and it has a thread for each item.
  const event done =
      sample::bump(range{slice{width - 1, -1, -1}, 2}.group(256).on(timed), image.view({width, 2}));
  return callsPassed["vkQueueSubmit"] - before == 4 && done.seconds() > 0 &&
         image.to_vector() == std::vector<int>(2 * width, 1);
}

bool keepsSubnormalDoubles() {
  pose(poseAsLavapipe<26>);
  std::vector<double> value{0x1p-1022};
  shaders::halve_anywhere(range{1}, value);
  if (value[0] != 0x1p-1023 ||
      !throwsWith("flushes subnormal doubles", [&] { shaders::halve_natively(range{1}, value); }))
    return false;
  const device_scope named{"vulkan"};
  value[0] = 3;
  shaders::halve_natively(range{1}, value);
  return value[0] == 1.5;
}

/// The real driver cannot take such a module.
bool asksForSubnormalDoubles() {
  pose([](VkPhysicalDeviceProperties2 &device) {
    ofVulkan12(device).shaderDenormPreserveFloat64 = VK_TRUE;
    ofVulkan12(device).denormBehaviorIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  });
  static std::vector<std::vector<std::uint32_t>> modules;
  replaceCall(
      "vkCreateShaderModule",
      +[](VkDevice, const VkShaderModuleCreateInfo *info, const void *, VkShaderModule *) {
        modules.emplace_back(info->pCode, info->pCode + info->codeSize / 4);
        return VK_ERROR_UNKNOWN;
      });
  const auto has = [](const auto &words, std::array<std::uint32_t, 2> pair) {
    return !std::ranges::search(words, pair).empty();
  };
  constexpr std::array<std::uint32_t, 2> capability{2 << 16 | 17, 4464}, mode{4459, 64};
  std::vector<double> value(1);
  // The native variant comes first, and then the emulated one, which has no doubles.
  return throwsWith("vkCreateShaderModule", [&] { shaders::halve_anywhere(range{1}, value); }) &&
         modules.size() == 2 && has(modules[0], capability) && has(modules[0], mode) &&
         !has(modules[1], capability);
}

bool asksForSubgroupSize() {
  pose([](VkPhysicalDeviceProperties2 &device) {
    CHAINED(VkPhysicalDeviceVulkan11Properties, VULKAN_1_1_PROPERTIES, &device).subgroupSize = 16;
    CHAINED(VkPhysicalDeviceSubgroupSizeControlProperties, SUBGROUP_SIZE_CONTROL_PROPERTIES, &device)
        .maxSubgroupSize = 16;
  });
  static std::uint32_t asked = 0;
  replaceCall(
      "vkCreateComputePipelines",
      +[](VkDevice device, VkPipelineCache cache, std::uint32_t count,
          const VkComputePipelineCreateInfo *info, const void *, VkPipeline *made) {
        if (const auto *size =
                static_cast<const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *>(info->stage.pNext))
          asked = size->requiredSubgroupSize;
        return REAL(vkCreateComputePipelines)(device, cache, count, info, nullptr, made);
      });
  std::vector<int> lanes(32);
  shaders::count_eight(range{32}.group(32), lanes);
  return asked == 8 && lanes == std::vector<int>(32, 8);
}

/// As on Intel's cards.
bool needsOnlyGlobalAtomics() {
  replaceCall(
      "vkGetPhysicalDeviceFeatures2", +[](VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
        REAL(vkGetPhysicalDeviceFeatures2)(device, features);
        CHAINED(VkPhysicalDeviceVulkan12Features, VULKAN_1_2_FEATURES, features).shaderSharedInt64Atomics =
            VK_FALSE;
      });
  std::vector<std::uint64_t> count(1);
  shaders::count_globally(range{100}, count);
  return count[0] == 100 &&
         throwsWith("needs atomics64", [&] { shaders::count_locally(range{8}.group(8), count); });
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
  tally.endure("a hidden NVIDIA card", [] { return heedsVariable<0x10de>("CUDA_VISIBLE_DEVICES"); });
  tally.endure("a card hidden from HIP", [] { return heedsVariable<0x1002>("HIP_VISIBLE_DEVICES"); });
  tally.endure("a card hidden from ROCm", [] { return heedsVariable<0x1002>("ROCR_VISIBLE_DEVICES"); });
  tally.endure("a card left out by ordinal", [] { return heedsVariable<0x1002>("GPU_DEVICE_ORDINAL"); });
  tally.endure("a hidden Intel card", [] { return heedsVariable<0x8086>("ZE_AFFINITY_MASK"); });
  tally.endure("a limit on a submission's time", splitsLongLaunches);
  tally.endure("a device that flushes doubles", keepsSubnormalDoubles);
  tally.endure("a device that keeps subnormals if asked", asksForSubnormalDoubles);
  tally.endure("a choice of subgroup sizes", asksForSubgroupSize);
  tally.endure("no 64-bit atomics in local memory", needsOnlyGlobalAtomics);
  return tally.report();
}
