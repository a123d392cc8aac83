#include "runtime-stub/core/driver.hpp"

namespace kiln::stub {

Status discoverCuda(Drivers &found);
Status discoverHip(Drivers &found);
Status discoverHost(Drivers &found);
Status discoverLevelZero(Drivers &found);
Status discoverOpenCl(Drivers &found);
Status discoverVulkan(Drivers &found);

std::span<const BackendEntry> backends() {
  static constexpr BackendEntry entries[]{
      {Backend::Cuda, discoverCuda},
      {Backend::Hip, discoverHip},
      {Backend::LevelZero, discoverLevelZero},
      {Backend::OpenCL, discoverOpenCl, "libOpenCL.so.1"},
#if KILN_STUB_VULKAN
      {Backend::Vulkan, discoverVulkan, "libvulkan.so.1"},
#endif
      {Backend::Host, discoverHost},
  };
  return entries;
}

} // namespace kiln::stub
