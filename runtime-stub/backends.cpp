#include "runtime-stub/core/driver.hpp"

namespace kiln::stub {

Status discoverCuda(Drivers &found);
Status discoverHip(Drivers &found);
Status discoverLevelZero(Drivers &found);
Status discoverOpenCl(Drivers &found);

std::span<const BackendEntry> backends() {
  static constexpr BackendEntry entries[]{
      {Backend::Cuda, discoverCuda},
      {Backend::Hip, discoverHip},
      {Backend::LevelZero, discoverLevelZero},
      {Backend::OpenCL, discoverOpenCl},
  };
  return entries;
}

} // namespace kiln::stub
