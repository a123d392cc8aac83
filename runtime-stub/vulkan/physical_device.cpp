#include "runtime-stub/vulkan/physical_device.hpp"

#include "targets/descriptor/text.hpp"

#include <cstring>

namespace kiln::stub::vk {
namespace {

constexpr const char *floatAtomicsExtension = VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME;

struct Properties {
  VkPhysicalDeviceVulkan12Properties v12{KILN_VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)};
  VkPhysicalDeviceVulkan11Properties v11{KILN_VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES), .pNext = &v12};
  VkPhysicalDeviceProperties2 core{KILN_VK_TYPE(PHYSICAL_DEVICE_PROPERTIES_2)};
};

Status askFeatures(VkPhysicalDevice device, Features &offered) {
  std::uint32_t count = 0;
  KILN_TRY(KILN_VK(vkEnumerateDeviceExtensionProperties, device, nullptr, &count, nullptr));
  std::vector<VkExtensionProperties> extensions(count);
  KILN_TRY(KILN_VK(vkEnumerateDeviceExtensionProperties, device, nullptr, &count, extensions.data()));
  bool hasFloatAtomics = false;
  for (const VkExtensionProperties &extension : extensions)
    hasFloatAtomics |= std::strcmp(extension.extensionName, floatAtomicsExtension) == 0;
  calls.vkGetPhysicalDeviceFeatures2(device, offered.chain(hasFloatAtomics));
  return KILN_OK;
}

void readFeatures(const VkDeviceCreateInfo &made, Features &offered) {
  if (made.pEnabledFeatures != nullptr)
    offered.core.features = *made.pEnabledFeatures;
  for (const auto *link = static_cast<const VkBaseInStructure *>(made.pNext); link != nullptr;
       link = link->pNext) {
    const auto take = [&](auto &part) {
      if (link->sType == part.sType)
        std::memcpy(&part, link, sizeof part);
    };
    take(offered.core);
    take(offered.v11);
    take(offered.v12);
    take(offered.floatAtomics);
  }
}

/// States each of Kiln's features, and enables Vulkan's behind it where the device has them all.
void chooseFeatures(const Features &offered, const Properties &properties, Features &enabled,
                    DeviceFacts &facts) {
  const auto state = [&](Feature feature, VkBool32 on) {
    facts.state(feature, on != 0);
    return on;
  };
  const VkPhysicalDeviceVulkan12Properties &floats = properties.v12;
  VkPhysicalDeviceFeatures &core = enabled.core.features;
  core.shaderInt64 = offered.core.features.shaderInt64;
  enabled.v12.bufferDeviceAddress = offered.v12.bufferDeviceAddress;
  enabled.v12.vulkanMemoryModel = offered.v12.vulkanMemoryModel;
  enabled.v12.timelineSemaphore = offered.v12.timelineSemaphore;
  const bool runsShaders =
      (core.shaderInt64 & enabled.v12.bufferDeviceAddress & enabled.v12.vulkanMemoryModel &
       enabled.v12.timelineSemaphore & floats.shaderSignedZeroInfNanPreserveFloat32 &
       floats.shaderRoundingModeRTEFloat32) != 0;
  facts.capabilities.spirv = !runsShaders                                                  ? 0
                             : properties.core.properties.apiVersion >= VK_API_VERSION_1_3 ? 106
                                                                                           : 105;

  core.shaderFloat64 = state(Feature::Fp64, offered.core.features.shaderFloat64 &
                                                floats.shaderSignedZeroInfNanPreserveFloat64 &
                                                floats.shaderRoundingModeRTEFloat64);
  enabled.v12.shaderFloat16 =
      state(Feature::Fp16, offered.v12.shaderFloat16 & floats.shaderSignedZeroInfNanPreserveFloat16 &
                               floats.shaderRoundingModeRTEFloat16);
  enabled.v12.shaderBufferInt64Atomics = enabled.v12.shaderSharedInt64Atomics =
      state(Feature::Atomics64, offered.v12.shaderBufferInt64Atomics & offered.v12.shaderSharedInt64Atomics);
  enabled.floatAtomics.shaderBufferFloat32AtomicAdd = enabled.floatAtomics.shaderSharedFloat32AtomicAdd =
      state(Feature::FloatAtomics, offered.floatAtomics.shaderBufferFloat32AtomicAdd &
                                       offered.floatAtomics.shaderSharedFloat32AtomicAdd);
  enabled.v12.shaderInt8 = state(Feature::Int8, offered.v12.shaderInt8);
  core.shaderInt16 = state(Feature::Int16, offered.core.features.shaderInt16);
  enabled.v12.storageBuffer8BitAccess = state(Feature::Storage8, offered.v12.storageBuffer8BitAccess);
  enabled.v11.storageBuffer16BitAccess = state(Feature::Storage16, offered.v11.storageBuffer16BitAccess);
  facts.state(Feature::GenericPointers, false);

  // A ballot in a kernel has 64 bits.
  constexpr VkSubgroupFeatureFlags operations =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  facts.state(Feature::Subgroups, (properties.v11.subgroupSupportedOperations & operations) == operations &&
                                      properties.v11.subgroupSize <= 64);
  facts.capabilities.subgroupSizes.push_back(properties.v11.subgroupSize);
}

void describeHardware(const Properties &properties, DeviceFacts &facts) {
  const VkPhysicalDeviceProperties &core = properties.core.properties;
  facts.name = core.deviceName;
  facts.driverName = detail::formatted("%s %s", properties.v12.driverName, properties.v12.driverInfo);
  // CUDA and Level Zero give one card this same number.
  facts.identity = hexadecimal(properties.v11.deviceUUID);
  facts.capabilities.backend = Backend::Vulkan;
  facts.capabilities.deviceType = core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU     ? DeviceType::Cpu
                                  : core.deviceType == VK_PHYSICAL_DEVICE_TYPE_OTHER ? DeviceType::Accelerator
                                                                                     : DeviceType::Gpu;
  // Vulkan does not count them. This puts a card before the graphics of a processor.
  facts.computeUnits = core.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2 : 1;
  facts.capabilities.maxGroupSize = core.limits.maxComputeWorkGroupInvocations;
  facts.capabilities.localMemory = core.limits.maxComputeSharedMemorySize;
  facts.maxGroupShape = std::to_array(core.limits.maxComputeWorkGroupSize);
  facts.maxGroups = std::to_array(core.limits.maxComputeWorkGroupCount);
}

} // namespace

VkPhysicalDeviceFeatures2 *Features::chain(bool withFloatAtomics) {
  core.pNext = &v11;
  v11.pNext = &v12;
  v12.pNext = withFloatAtomics ? &floatAtomics : nullptr;
  return &core;
}

Status PhysicalDevice::describe(const VkDeviceCreateInfo *made, DeviceFacts &facts) {
  Properties properties;
  calls.vkGetPhysicalDeviceProperties2(handle, &properties.core);
  const VkPhysicalDeviceProperties &core = properties.core.properties;
  if (core.apiVersion < VK_API_VERSION_1_2)
    return fail(KILN_ERROR_DRIVER, "'%s' has no Vulkan 1.2", core.deviceName);
  properties.core.pNext = &properties.v11;
  calls.vkGetPhysicalDeviceProperties2(handle, &properties.core);
  calls.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  Features offered;
  if (made != nullptr)
    readFeatures(*made, offered);
  else
    KILN_TRY(askFeatures(handle, offered));
  facts.native = handle;
  describeHardware(properties, facts);
  chooseFeatures(offered, properties, enabled, facts);
  secondsPerTick = core.limits.timestampPeriod * 1e-9;
  largestAllocation = properties.v11.maxMemoryAllocationSize;
  dividesExactly = properties.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY ||
                   properties.v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;

  std::array<VkQueueFamilyProperties, 16> families{};
  std::uint32_t count = families.size();
  calls.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  while (made == nullptr && family < count && (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    ++family;
  if (family >= count || (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    return invalid("queue family %u of '%s' runs no kernels", family, core.deviceName);
  timestampBits = families[family].timestampValidBits;
  return KILN_OK;
}

Status PhysicalDevice::createDevice(VkDevice &device) {
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue{KILN_VK_TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = family,
                                      .queueCount = 1, .pQueuePriorities = &priority};
  const std::uint32_t extensions = enabled.floatAtomics.shaderBufferFloat32AtomicAdd;
  const VkDeviceCreateInfo info{
      KILN_VK_TYPE(DEVICE_CREATE_INFO),    .pNext = enabled.chain(extensions != 0),
      .queueCreateInfoCount = 1,           .pQueueCreateInfos = &queue,
      .enabledExtensionCount = extensions, .ppEnabledExtensionNames = &floatAtomicsExtension};
  VkDevice made = nullptr;
  KILN_TRY(KILN_VK(vkCreateDevice, handle, &info, nullptr, &made));
  device = made;
  return KILN_OK;
}

} // namespace kiln::stub::vk
