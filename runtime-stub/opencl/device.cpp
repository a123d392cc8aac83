#include "runtime-stub/opencl/device.hpp"

#include "targets/descriptor/text.hpp"

#include <cinttypes>

namespace kiln::stub::cl {
namespace {

using InfoQuery = Int (*)(Object, Uint, size_t, void *, size_t *);

/// Empty if the driver does not know the query.
std::string infoText(InfoQuery query, Object object, Uint key) {
  size_t bytes = 0;
  if (query(object, key, 0, nullptr, &bytes) != 0)
    return {};
  std::string text(bytes, '\0');
  if (query(object, key, bytes, text.data(), nullptr) != 0)
    return {};
  return std::string(detail::trimmed(std::string_view(text).substr(0, text.find('\0'))));
}

/// Any number of up to 64 bits; 0 if the driver does not know the query.
std::uint64_t infoNumber(Object device, Uint key) {
  std::uint64_t value = 0;
  return api.clGetDeviceInfo(device, key, sizeof value, &value, nullptr) == 0 ? value : 0;
}

std::uint32_t clamped(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, INT32_MAX));
}

bool lists(const std::string &words, std::string_view wanted) {
  detail::Fields fields(words, ' ');
  for (std::string_view word; fields.next(word);)
    if (word == wanted)
      return true;
  return false;
}

detail::Version newestSpirv(const std::string &languages) {
  detail::Version newest = 0;
  detail::Fields fields(languages, ' ');
  for (std::string_view word; fields.next(word);)
    if (word.starts_with("SPIR-V_"))
      newest = std::max(newest, detail::parseVersion(word.substr(7)).value_or(0));
  return std::min(newest, 106U);
}

void describeFeatures(Object device, const std::string &extensions, DeviceFacts &facts) {
  const detail::Version version = deviceVersion(device);
  facts.state(Feature::Fp64,
              infoNumber(device, DEVICE_DOUBLE_FP_CONFIG) != 0 || lists(extensions, "cl_khr_fp64"));
  facts.state(Feature::Fp16, lists(extensions, "cl_khr_fp16"));
  facts.state(Feature::Atomics64, lists(extensions, "cl_khr_int64_base_atomics"));
  facts.state(Feature::FloatAtomics, lists(extensions, "cl_ext_float_atomics") &&
                                         (infoNumber(device, DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT) &
                                          DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT) != 0);
  // Version 2 demands generic pointers, and version 3 made them optional again.
  facts.state(Feature::GenericPointers, version >= 300
                                            ? infoNumber(device, DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) != 0
                                            : version >= 200);
  facts.state(Feature::Subgroups, lists(extensions, "cl_khr_subgroups") ||
                                      lists(extensions, "cl_intel_subgroups") ||
                                      infoNumber(device, DEVICE_MAX_NUM_SUB_GROUPS) != 0);
}

void describeSpirv(Object device, const std::string &extensions, Capabilities &capabilities) {
  // An OpenCL extension, then the SPIR-V extension that it admits; sorted by the second.
  static constexpr char pairs[] =
      "cl_intel_spirv_subgroups\0SPV_INTEL_subgroups\0"
      "cl_khr_extended_bit_ops\0SPV_KHR_bit_instructions\0"
      "cl_khr_expect_assume\0SPV_KHR_expect_assume\0"
      "cl_khr_integer_dot_product\0SPV_KHR_integer_dot_product\0"
      "cl_khr_spirv_linkonce_odr\0SPV_KHR_linkonce_odr\0"
      "cl_khr_spirv_no_integer_wrap_decoration\0SPV_KHR_no_integer_wrap_decoration\0";
  for (std::size_t i = 0; *nameAt(pairs, i) != '\0'; i += 2)
    if (lists(extensions, nameAt(pairs, i)))
      capabilities.extensions.emplace_back(std::string_view(nameAt(pairs, i + 1)));
  // Kiln's modules use 64-bit addresses.
  const bool wide = infoNumber(device, DEVICE_ADDRESS_BITS) == 64;
  capabilities.spirv = wide ? newestSpirv(infoText(api.clGetDeviceInfo, device, DEVICE_IL_VERSION)) : 0;
}

Status describeLimits(Object device, const std::string &extensions, DeviceFacts &facts) {
  std::array<size_t, 16> sizes{};
  KILN_TRY(KILN_CL(clGetDeviceInfo, device, DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes.data(), nullptr));
  facts.maxGroupShape = {clamped(sizes[0]), clamped(sizes[1]), clamped(sizes[2])};
  facts.capabilities.maxGroupSize = clamped(infoNumber(device, DEVICE_MAX_WORK_GROUP_SIZE));
  facts.capabilities.localMemory = clamped(infoNumber(device, DEVICE_LOCAL_MEM_SIZE));
  facts.computeUnits = clamped(infoNumber(device, DEVICE_MAX_COMPUTE_UNITS));
  // Drivers count items and groups in 32 bits, although the specification has no such limit.
  facts.maxDispatchThreads = std::uint64_t{1} << 31;
  sizes = {};
  if (lists(extensions, "cl_intel_required_subgroup_size"))
    api.clGetDeviceInfo(device, DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes.data(), nullptr);
  for (std::uint32_t size = 1; size <= 1024; size *= 2)
    for (const size_t offered : sizes)
      if (offered == size)
        facts.capabilities.subgroupSizes.push_back(size);
  return KILN_OK;
}

/// Two drivers may give one device the same UUID, so the platform counts too.
std::string identityOf(Object device, const std::string &extensions, const std::string &platform,
                       const std::string &name) {
  std::array<unsigned char, 16> uuid{};
  if (lists(extensions, "cl_khr_device_uuid"))
    api.clGetDeviceInfo(device, DEVICE_UUID_KHR, uuid.size(), uuid.data(), nullptr);
  std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  for (const char c :
       detail::formatted("%s/%s/%s", platform.c_str(), name.c_str(), hexadecimal(uuid).c_str()))
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return detail::formatted("%016" PRIx64, hash);
}

} // namespace

Api api;

Status checked(const char *call, Int code) {
  if (code == 0)
    return KILN_OK;
  return driverFailure(call, code, nullptr,
                       code == MEM_OBJECT_ALLOCATION_FAILURE || code == OUT_OF_HOST_MEMORY ||
                           code == INVALID_BUFFER_SIZE);
}

detail::Version deviceVersion(Object device) {
  const std::string text = infoText(api.clGetDeviceInfo, device, DEVICE_VERSION); // "OpenCL 3.0 ..."
  detail::Fields words(text, ' ');
  std::string_view word;
  return words.next(word) && words.next(word) ? detail::parseVersion(word).value_or(0) : 0;
}

Object platformOf(Object device) { return reinterpret_cast<Object>(infoNumber(device, DEVICE_PLATFORM)); }

Status describeDevice(Object device, DeviceFacts &facts) {
  facts.name = infoText(api.clGetDeviceInfo, device, DEVICE_NAME);
  if (infoNumber(device, DEVICE_AVAILABLE) == 0)
    return fail(KILN_ERROR_DRIVER, "clGetDeviceInfo says that '%s' is not available", facts.name.c_str());
  const std::string platform = infoText(api.clGetPlatformInfo, platformOf(device), PLATFORM_NAME);
  const std::string extensions = infoText(api.clGetDeviceInfo, device, DEVICE_EXTENSIONS);
  const std::uint64_t type = infoNumber(device, DEVICE_TYPE);
  facts.native = device;
  facts.hasAddresses = false;
  facts.driverName = detail::formatted("%s %s", platform.c_str(),
                                       infoText(api.clGetDeviceInfo, device, DRIVER_VERSION).c_str());
  facts.identity = identityOf(device, extensions, platform, facts.name);
  facts.capabilities.backend = Backend::OpenCL;
  facts.capabilities.deviceType = (type & DEVICE_TYPE_GPU) != 0   ? DeviceType::Gpu
                                  : (type & DEVICE_TYPE_CPU) != 0 ? DeviceType::Cpu
                                                                  : DeviceType::Accelerator;
  describeFeatures(device, extensions, facts);
  describeSpirv(device, extensions, facts.capabilities);
  return describeLimits(device, extensions, facts);
}

} // namespace kiln::stub::cl
