// The Vulkan code that an engine already has: a device, buffers with addresses, compute pipelines and a way
// to submit commands. Nothing here knows of Kiln.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

// Vulkan's structs are filled in by name, and what is left out is zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace engine {

inline void check(VkResult result) {
  if (result != VK_SUCCESS)
    throw std::runtime_error("Vulkan error " + std::to_string(result));
}

struct NoDevice : std::runtime_error {
  NoDevice() : std::runtime_error("no device has Vulkan 1.2") {}
};

struct Buffer {
  VkBuffer handle = nullptr;
  VkDeviceMemory memory = nullptr;
  VkDeviceAddress address = 0;
  void *mapped = nullptr;
};

using PushConstants = std::array<unsigned char, 128>;

class Device {
public:
  /// The first device whose name starts so, with all the features that it has.
  explicit Device(const std::string &name = "") {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    if (vkCreateInstance(&info, nullptr, &instance) != VK_SUCCESS)
      throw NoDevice();
    choose(name);
    vkGetPhysicalDeviceFeatures2(physical, &features);
    features.features.robustBufferAccess = VK_FALSE;
    check(vkCreateDevice(physical, &createInfo, nullptr, &handle));
    vkGetDeviceQueue(handle, queueInfo.queueFamilyIndex, 0, &queue);
    const VkCommandPoolCreateInfo poolInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                           .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                           .queueFamilyIndex = queueInfo.queueFamilyIndex};
    check(vkCreateCommandPool(handle, &poolInfo, nullptr, &pool));
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = pool,
                                          .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(handle, &one, &commands));
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(PushConstants)};
    const VkPipelineLayoutCreateInfo layoutInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                .pushConstantRangeCount = 1,
                                                .pPushConstantRanges = &range};
    check(vkCreatePipelineLayout(handle, &layoutInfo, nullptr, &layout));
  }
  Device(const Device &) = delete;

  ~Device() {
    for (VkPipeline pipeline : pipelines)
      vkDestroyPipeline(handle, pipeline, nullptr);
    vkDestroyPipelineLayout(handle, layout, nullptr);
    vkDestroyCommandPool(handle, pool, nullptr);
    vkDestroyDevice(handle, nullptr);
    vkDestroyInstance(instance, nullptr);
  }

  /// In mapped memory, or else in the device's own.
  Buffer createBuffer(std::size_t bytes, bool mapped) const {
    Buffer buffer;
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(handle, &info, nullptr, &buffer.handle));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(handle, buffer.handle, &needs);
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                          memoryType(needs.memoryTypeBits, mapped)};
    check(vkAllocateMemory(handle, &allocation, nullptr, &buffer.memory));
    check(vkBindBufferMemory(handle, buffer.handle, buffer.memory, 0));
    const VkBufferDeviceAddressInfo which{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          buffer.handle};
    buffer.address = vkGetBufferDeviceAddress(handle, &which);
    if (mapped)
      check(vkMapMemory(handle, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    return buffer;
  }

  void destroy(const Buffer &buffer) const {
    vkDestroyBuffer(handle, buffer.handle, nullptr);
    vkFreeMemory(handle, buffer.memory, nullptr);
  }

  /// `constants` gives specialization constants by their ids.
  VkPipeline createPipeline(const std::string &file, const std::string &entry,
                            const std::map<std::uint32_t, std::uint32_t> &constants) {
    std::ifstream stream(file, std::ios::binary);
    const std::vector<char> code(std::istreambuf_iterator<char>(stream), {});
    if (code.empty())
      throw std::runtime_error("cannot read " + file);
    const VkShaderModuleCreateInfo source{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = code.size(),
                                          .pCode = reinterpret_cast<const std::uint32_t *>(code.data())};
    VkShaderModule module = nullptr;
    check(vkCreateShaderModule(handle, &source, nullptr, &module));
    std::vector<VkSpecializationMapEntry> map;
    std::vector<std::uint32_t> values;
    for (const auto &[id, value] : constants) {
      map.push_back({id, static_cast<std::uint32_t>(4 * values.size()), 4});
      values.push_back(value);
    }
    const VkSpecializationInfo specialization{static_cast<std::uint32_t>(map.size()), map.data(),
                                              4 * values.size(), values.data()};
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT, module,
                                                     entry.c_str(), &specialization},
                                           .layout = layout};
    check(vkCreateComputePipelines(handle, nullptr, 1, &info, nullptr, &pipelines.emplace_back()));
    vkDestroyShaderModule(handle, module, nullptr);
    return pipelines.back();
  }

  /// Runs a pipeline `times` times in order, and waits.
  void dispatch(VkPipeline pipeline, const PushConstants &block, std::array<std::uint32_t, 3> groups,
                int times = 1) const {
    submit([&] {
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
      vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof block, block.data());
      for (int i = 0; i < times; ++i) {
        if (i > 0)
          barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
        vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
      }
    });
  }

  void copy(const Buffer &to, const Buffer &from, std::size_t bytes) const {
    const VkBufferCopy region{0, 0, bytes};
    submit([&] { vkCmdCopyBuffer(commands, from.handle, to.handle, 1, &region); });
  }

  VkPhysicalDevice physical = nullptr;
  VkPhysicalDeviceProperties properties{};
  VkDevice handle = nullptr;
  VkQueue queue = nullptr;
  VkPhysicalDeviceVulkan12Features features12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features features11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                              .pNext = &features12};
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &features11};
  const float priority = 1;
  VkDeviceQueueCreateInfo queueInfo{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const VkDeviceCreateInfo createInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .pNext = &features,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queueInfo};

private:
  void choose(const std::string &name) {
    std::array<VkPhysicalDevice, 16> all{};
    std::uint32_t count = all.size();
    if (vkEnumeratePhysicalDevices(instance, &count, all.data()) < 0)
      count = 0;
    for (std::uint32_t i = 0; i < count && physical == nullptr; ++i) {
      vkGetPhysicalDeviceProperties(all[i], &properties);
      if (properties.apiVersion >= VK_API_VERSION_1_2 && std::string(properties.deviceName).starts_with(name))
        physical = all[i];
    }
    if (physical == nullptr)
      throw NoDevice();
    std::array<VkQueueFamilyProperties, 16> families{};
    count = families.size();
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
    while ((families.at(queueInfo.queueFamilyIndex).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
      ++queueInfo.queueFamilyIndex;
  }

  std::uint32_t memoryType(std::uint32_t allowed, bool mapped) const {
    const VkMemoryPropertyFlags wanted =
        mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
               : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    std::uint32_t type = 0;
    while (((allowed >> type) & 1U) == 0 || (memory.memoryTypes[type].propertyFlags & wanted) != wanted)
      ++type;
    return type;
  }

  void barrier(VkPipelineStageFlags from, VkPipelineStageFlags to) const {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, from, to, 0, 1, &all, 0, nullptr, 0, nullptr);
  }

  void submit(const std::function<void()> &record) const {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkBeginCommandBuffer(commands, &begin));
    record();
    barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
    check(vkEndCommandBuffer(commands));
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &info, nullptr));
    check(vkQueueWaitIdle(queue));
  }

  VkInstance instance = nullptr;
  VkCommandPool pool = nullptr;
  VkCommandBuffer commands = nullptr;
  VkPipelineLayout layout = nullptr;
  std::vector<VkPipeline> pipelines;
};

} // namespace engine
