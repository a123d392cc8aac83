// What the stub uses of HIP beyond module_api/. A test holds it against hip_runtime_api.h.
#pragma once

#include "runtime-stub/module_api/api.hpp"

#include <cstdint>

namespace kiln::stub::hip {

/// hipDeviceProp_t as ROCm 5 has it. Later releases keep this layout for the unsuffixed symbol.
struct alignas(8) DeviceProperties {
  char unused0[264];
  std::size_t sharedMemPerBlock;
  int regsPerBlock, warpSize, maxThreadsPerBlock;
  int maxThreadsDim[3], maxGridSize[3];
  char unused1[28];
  int multiProcessorCount;
  char unused2[56];
  char gcnArchName[256];
  char unused3[140];
};

// clang-format off
#define KILN_HIP_FUNCTIONS(X) \
  X(hipGetErrorName, const char *(int)) \
  X(hipGetLastError, int()) \
  X(hipGetDeviceProperties, int(DeviceProperties *, int)) \
  X(hipDeviceGetPCIBusId, int(char *, int, int)) \
  X(hipGetStreamDeviceId, int(void *)) \
  X(hipGetDevice, int(int *)) \
  X(hipSetDevice, int(int))
// clang-format on

/// The keys in hipModuleLaunchKernel's `extra`.
inline constexpr std::uintptr_t bufferPointerKey = 1, bufferSizeKey = 2, endKey = 3;

struct Api {
#define KILN_HIP_FIELD(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  KILN_HIP_FUNCTIONS(KILN_HIP_FIELD)
};

} // namespace kiln::stub::hip
