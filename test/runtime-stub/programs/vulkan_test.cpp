// The stub's Vulkan driver on a real device: memory, reuse, and a caller's own objects.
#include "docs/examples/plain-vulkan/engine.hpp"

#include <kiln-sample-kernels.kiln.hpp>
#include <kiln/vulkan.h>

#include <catch2/catch_test_macros.hpp>

#include <dlfcn.h>
#include <numeric>
#include <optional>
#include <random>

namespace {

using Ints = std::vector<int>;

/// What the stub has asked of the driver.
int devicesMade = 0, blocksFreed = 0;
VkPipelineShaderStageCreateFlags lastStageFlags = 0;

VkResult createDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                      const VkAllocationCallbacks *, VkDevice *made) {
  ++devicesMade;
  return vkCreateDevice(physical, info, nullptr, made);
}

void freeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *) {
  ++blocksFreed;
  vkFreeMemory(device, memory, nullptr);
}

VkResult createPipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                         const VkComputePipelineCreateInfo *infos, const VkAllocationCallbacks *,
                         VkPipeline *made) {
  lastStageFlags = infos->stage.flags;
  return vkCreateComputePipelines(device, cache, count, infos, nullptr, made);
}

void *resolveWatched(const char *library, const char *symbol) {
  const std::map<std::string_view, void *> watched{
      {"vkCreateDevice", reinterpret_cast<void *>(createDevice)},
      {"vkFreeMemory", reinterpret_cast<void *>(freeMemory)},
      {"vkCreateComputePipelines", reinterpret_cast<void *>(createPipelines)}};
  void *const opened = dlopen(library, RTLD_NOW);
  return watched.contains(symbol) ? watched.at(symbol) : opened != nullptr ? dlsym(opened, symbol) : nullptr;
}

const bool isWatching = (kiln_set_driver_resolver(resolveWatched), true);

kiln_vulkan_queue queueOf(const engine::Device &theirs) {
  return {theirs.physical,    theirs.handle,
          theirs.queue,       theirs.queueInfo.queueFamilyIndex,
          &theirs.createInfo, {}};
}

} // namespace

// This comes first, while the stub has no device of its own.
TEST_CASE("A caller's Vulkan device, queue and buffer are adopted, and let go of") {
  const kiln::device listed{"vulkan"};
  const int madeBefore = devicesMade;
  for (int round = 0; round < 2; ++round) {
    const engine::Device theirs(listed.name());
    const engine::Buffer memory = theirs.createBuffer(8, true);
    auto *values = static_cast<int *>(memory.mapped);
    values[0] = 1;
    values[1] = 2;
    kiln_vulkan_queue native = queueOf(theirs);
    const auto queue = kiln::queue::adopt(listed, &native, kiln::timing::on);
    const kiln::device device = queue.device();
    CHECK(device == listed);
    CHECK(device.native_context() == theirs.handle);
    CHECK_THROWS(kiln::buffer<int>::adopt(device, memory.handle, 1 << 20));
    const auto y = kiln::buffer<int>::adopt(device, memory.handle, 2);
    const kiln::buffer<int> ours{device, 2, 10};
    CHECK(sample::axpy(kiln::range{2}.on(queue), 2, ours, y).seconds() >= 0);
    CHECK(Ints(values, values + 2) == Ints{21, 22});
    CHECK(kiln::buffer<int>::adopt(device, memory.handle, 1).to_vector() == Ints{21});
    CHECK(y.to_vector() == Ints{21, 22});
    CHECK(devicesMade == madeBefore);

    CHECK_THROWS(listed.detach());
    device.detach();
    CHECK_THROWS(sample::axpy(kiln::range{2}.on(queue), 2, ours, y));
    CHECK_THROWS(kiln::buffer<int>{device, 2});
    theirs.destroy(memory);
  }
}

TEST_CASE("A caller's device without the features that shaders need is refused") {
  const kiln::device listed{"vulkan"};
  engine::Device theirs(listed.name());
  theirs.features12.bufferDeviceAddress = VK_FALSE;
  kiln_vulkan_queue native = queueOf(theirs);
  CHECK_THROWS(kiln::queue::adopt(listed, &native));
  CHECK_THROWS(kiln::queue::adopt(listed, nullptr));
}

TEST_CASE("A caller's features may be in the structs from before Vulkan 1.2") {
  const kiln::device listed{"vulkan"};
  const engine::Device theirs(listed.name());
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
      .bufferDeviceAddress = VK_TRUE};
  VkPhysicalDeviceVulkanMemoryModelFeatures model{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, &addresses, VK_TRUE};
  VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, &model, VK_TRUE};
  const VkPhysicalDeviceShaderFloat16Int8Features narrow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &timeline, VK_FALSE, VK_TRUE};
  VkDeviceCreateInfo info = theirs.createInfo;
  info.pNext = &narrow;
  info.pEnabledFeatures = &theirs.features.features;
  kiln_vulkan_queue native = queueOf(theirs);
  native.device_create_info = &info;
  const auto queue = kiln::queue::adopt(listed, &native);
  CHECK(queue.device().descriptor().find("int8=on") != std::string::npos);
  CHECK(queue.device().descriptor().find("fp16=off") != std::string::npos);
  Ints y{2};
  sample::axpy(kiln::range{1}.on(queue), 2, y, y);
  CHECK(y == Ints{6});
  queue.device().detach();
}

TEST_CASE("Buffers that are cut from shared blocks never overlap") {
  const kiln::device device{"vulkan"};
  std::mt19937 random(1);
  std::map<int, kiln::buffer<int>> live;
  for (int step = 0; step < 400; ++step) {
    const int key = static_cast<int>(random() % 40);
    if (const auto old = live.find(key); old != live.end()) {
      REQUIRE((old->second.to_vector() == Ints(old->second.size(), key)));
      live.erase(old);
    } else {
      live.emplace(key, kiln::buffer<int>{device, Ints(1 + random() % (std::size_t{8} << (key / 2)), key)});
    }
  }
  CHECK_THROWS(kiln::buffer<char>{device, std::size_t{1} << 60});
}

TEST_CASE("A small buffer does not keep a large one's memory") {
  const kiln::device device{"vulkan"};
  std::optional<kiln::buffer<char>> large{std::in_place, device, 20 << 20};
  const kiln::buffer<char> small{device, 1};
  const int freedBefore = blocksFreed;
  large.reset();
  CHECK(blocksFreed == freedBefore + 1);
}

TEST_CASE("Full subgroups are asked for where a kernel uses them and Vulkan allows it") {
  const kiln::device_scope scope{"vulkan"};
  Ints lanes(128);
  sample::count_lanes(kiln::range{128}.group(128), lanes);
  CHECK(lastStageFlags == VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT);
  CHECK(lanes == Ints(128, lanes[0]));
  sample::count_lanes(kiln::range{3}.group(3), lanes);
  CHECK(lastStageFlags == 0);
  CHECK(lanes[2] == 3);
  lastStageFlags = ~0U;
  sample::reverse_groups(kiln::range{128}.group(128).local_bytes(512), lanes);
  CHECK(lastStageFlags == 0);
}

TEST_CASE("Copies longer than the staging ring, and more launches than command buffers, keep their order") {
  const kiln::device device{"vulkan"};
  Ints values(5'000'003);
  std::iota(values.begin(), values.end(), 0);
  const kiln::buffer y{device, values};
  const kiln::buffer<int> one{device, 1, 1};
  for (int launch = 0; launch < 600; ++launch)
    sample::axpy(kiln::range{1}, 1, one, y);
  values[0] = 600;
  CHECK((y.to_vector() == values));
}

TEST_CASE("One card seen through CUDA and Vulkan is the same hardware, and CUDA ranks first") {
  for (const kiln::device &vulkan : kiln::devices())
    for (const kiln::device &cuda : kiln::devices())
      if (vulkan.backend() == "vulkan" && cuda.backend() == "cuda" && vulkan.same_hardware(cuda)) {
        CHECK(vulkan != cuda);
        CHECK(kiln::device{vulkan.filter() + "," + cuda.filter()} == cuda);
        return;
      }
  SKIP("needs an NVIDIA GPU");
}
