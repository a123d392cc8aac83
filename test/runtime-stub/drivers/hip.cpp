// A HIP runtime with two gfx90a cards (devices 2 and 3), defined against hip_runtime_api.h.
#include "test/runtime-stub/drivers/machine.hpp"

#include <cstdio>
#include <cstring>
#include <hip/hip_runtime_api.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace {

using fake::Kind;
using fake::machine;

int hipMachineDevice() { return 2 + fake::currentHipDevice(); }

const void *onCurrentDevice(const void *handle, Kind kind) {
  if (const fake::Object *object = machine().find(handle, kind))
    machine().expect(object->device == hipMachineDevice(), "a HIP object was used on another device");
  return handle;
}

hipError_t destroyOnDevice(const void *handle, Kind kind) {
  const fake::Call call("hipDestroy");
  machine().destroy(onCurrentDevice(handle, kind), kind);
  return hipSuccess;
}

} // namespace

int &fake::currentHipDevice() {
  thread_local int device = 0;
  return device;
}

#define HIP_CALL(...)                                                                                        \
  {                                                                                                          \
    const fake::Call call(__func__);                                                                         \
    __VA_ARGS__;                                                                                             \
    return hipSuccess;                                                                                       \
  }

// clang-format off
hipError_t hipGetLastError() { return hipSuccess; }
const char *hipGetErrorName(hipError_t) { return "hipErrorForTests"; }
hipError_t hipInit(unsigned flags) HIP_CALL(machine().expect(flags == 0, "hipInit with flags"))
hipError_t hipDriverGetVersion(int *version) HIP_CALL(*version = 60342134)
hipError_t hipGetDeviceCount(int *count) HIP_CALL(*count = 2)
hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) HIP_CALL(*device = ordinal)
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t) HIP_CALL(std::strncpy(name, "Test Instinct", size))
hipError_t hipDeviceGetPCIBusId(char *id, int size, int device) HIP_CALL(std::snprintf(id, size, "0000:0%d:00.0", device))
hipError_t hipGetDevice(int *device) { return *device = fake::currentHipDevice(), hipSuccess; }
hipError_t hipSetDevice(int device) { return fake::currentHipDevice() = device, hipSuccess; }
hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned)
  HIP_CALL(*stream = reinterpret_cast<hipStream_t>(machine().create(Kind::Stream, hipMachineDevice())))
int hipGetStreamDeviceId(hipStream_t stream) {
  const fake::Call call(__func__);
  return machine().find(stream, Kind::Stream)->device - 2;
}
hipError_t hipStreamDestroy(hipStream_t stream) { return destroyOnDevice(stream, Kind::Stream); }
hipError_t hipStreamSynchronize(hipStream_t stream) {
  const fake::Call call(__func__);
  machine().synchronize(onCurrentDevice(stream, Kind::Stream));
  return hipSuccess;
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) HIP_CALL(fake::waitForEvent(stream, event))
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned)
  HIP_CALL(*event = reinterpret_cast<hipEvent_t>(machine().create(Kind::Event, hipMachineDevice())))
hipError_t hipEventDestroy(hipEvent_t event) { return destroyOnDevice(event, Kind::Event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) HIP_CALL(machine().record(event, stream))
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
  HIP_CALL(*milliseconds = fake::commandsBetween(start, stop))
hipError_t hipMalloc(void **address, size_t bytes) HIP_CALL(*address = machine().allocate(hipMachineDevice(), bytes))
hipError_t hipFree(void *address) { return destroyOnDevice(address, Kind::Memory); }
hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute, hipDeviceptr_t address) HIP_CALL(
  if (!machine().isDeviceMemory(address, 1)) return hipErrorInvalidValue;
  *static_cast<void **>(value) = address)
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t bytes, hipStream_t stream)
  HIP_CALL(machine().copy(onCurrentDevice(stream, Kind::Stream), to, from, bytes, true, false))
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t bytes, hipStream_t stream)
  HIP_CALL(machine().copy(onCurrentDevice(stream, Kind::Stream), to, from, bytes, false, true))
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes, hipStream_t stream)
  HIP_CALL(machine().copy(onCurrentDevice(stream, Kind::Stream), to, from, bytes, true, true))
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) HIP_CALL(
  *module = reinterpret_cast<hipModule_t>(machine().loadModule(hipMachineDevice(), static_cast<const char *>(image)));
  if (*module == nullptr) return hipErrorNoBinaryForGpu)
hipError_t hipModuleUnload(hipModule_t module) {
  const fake::Call call(__func__);
  fake::unloadWithFunctions(onCurrentDevice(module, Kind::Module));
  return hipSuccess;
}
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) HIP_CALL(
  *function = reinterpret_cast<hipFunction_t>(
      machine().create(Kind::Function, hipMachineDevice(), name, machine().find(module, Kind::Module))))
hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute key, hipFunction_t)
  HIP_CALL(*value = key == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 512 : 0)
    // clang-format on

    hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
  *properties = {};
  std::strcpy(properties->gcnArchName, "gfx90a:sramecc+:xnack-");
  properties->sharedMemPerBlock = 65536;
  properties->warpSize = 64;
  properties->maxThreadsPerBlock = 1024;
  properties->multiProcessorCount = 104;
  for (int d = 0; d < 3; ++d) {
    properties->maxThreadsDim[d] = d == 2 ? 64 : 1024;
    properties->maxGridSize[d] = d == 0 ? INT32_MAX : 65535;
  }
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned sizeX,
                                 unsigned sizeY, unsigned sizeZ, unsigned sharedBytes, hipStream_t stream,
                                 void **parameters, void **extra) {
  const fake::Call call(__func__);
  machine().expect(std::uint64_t{x} * sizeX <= UINT32_MAX && y <= 65535 && z <= 65535,
                   "a grid beyond HIP's limits");
  machine().expect(parameters == nullptr && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
                       extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END,
                   "malformed launch parameters");
  const auto *block = static_cast<const std::uint64_t *>(extra[1]);
  machine().launch(onCurrentDevice(stream, Kind::Stream), function,
                   {0,
                    {},
                    {},
                    {x, y, z},
                    {sizeX, sizeY, sizeZ},
                    sharedBytes,
                    {block, block + *static_cast<size_t *>(extra[3]) / 8}});
  return hipSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
