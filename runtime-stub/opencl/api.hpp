// The part of OpenCL that the stub uses. A test holds it against Khronos's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kiln::stub::cl {

using Int = std::int32_t;
using Uint = std::uint32_t;
using Bits = std::uint64_t;
using Object = void *;
using std::size_t;

// clang-format off
#define KILN_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs, Int(Uint, Object *, Uint *)) \
  X(clGetPlatformInfo, Int(Object, Uint, size_t, void *, size_t *)) \
  X(clGetDeviceIDs, Int(Object, Bits, Uint, Object *, Uint *)) \
  X(clGetDeviceInfo, Int(Object, Uint, size_t, void *, size_t *)) \
  X(clCreateContext, Object(const std::intptr_t *, Uint, const Object *, void *, void *, Int *)) \
  X(clRetainContext, Int(Object)) \
  X(clCreateCommandQueue, Object(Object, Object, Bits, Int *)) \
  X(clGetCommandQueueInfo, Int(Object, Uint, size_t, void *, size_t *)) \
  X(clRetainCommandQueue, Int(Object)) \
  X(clReleaseCommandQueue, Int(Object)) \
  X(clFlush, Int(Object)) \
  X(clFinish, Int(Object)) \
  X(clEnqueueMarkerWithWaitList, Int(Object, Uint, const Object *, Object *)) \
  X(clEnqueueBarrierWithWaitList, Int(Object, Uint, const Object *, Object *)) \
  X(clCreateBuffer, Object(Object, Bits, size_t, void *, Int *)) \
  X(clGetMemObjectInfo, Int(Object, Uint, size_t, void *, size_t *)) \
  X(clReleaseMemObject, Int(Object)) \
  X(clEnqueueWriteBuffer, Int(Object, Object, Uint, size_t, size_t, const void *, Uint, const Object *, Object *)) \
  X(clEnqueueReadBuffer, Int(Object, Object, Uint, size_t, size_t, void *, Uint, const Object *, Object *)) \
  X(clEnqueueCopyBuffer, Int(Object, Object, Object, size_t, size_t, size_t, Uint, const Object *, Object *)) \
  X(clGetExtensionFunctionAddressForPlatform, void *(Object, const char *)) \
  X(clBuildProgram, Int(Object, Uint, const Object *, const char *, void *, void *)) \
  X(clGetProgramBuildInfo, Int(Object, Object, Uint, size_t, void *, size_t *)) \
  X(clReleaseProgram, Int(Object)) \
  X(clCreateKernel, Object(Object, const char *, Int *)) \
  X(clGetKernelWorkGroupInfo, Int(Object, Object, Uint, size_t, void *, size_t *)) \
  X(clReleaseKernel, Int(Object)) \
  X(clSetKernelArg, Int(Object, Uint, size_t, const void *)) \
  X(clEnqueueNDRangeKernel, \
    Int(Object, Object, Uint, const size_t *, const size_t *, const size_t *, Uint, const Object *, Object *)) \
  X(clGetEventProfilingInfo, Int(Object, Uint, size_t, void *, size_t *)) \
  X(clWaitForEvents, Int(Uint, const Object *)) \
  X(clReleaseEvent, Int(Object))

/// A loader of version 1.2 or 2.0 lacks these.
#define KILN_OPENCL_OPTIONAL_FUNCTIONS(X) X(clCreateProgramWithIL, Object(Object, const void *, size_t, Int *))

#define KILN_OPENCL_CONSTANTS(X) \
  X(DEVICE_NOT_FOUND, -1) X(MEM_OBJECT_ALLOCATION_FAILURE, -4) X(OUT_OF_HOST_MEMORY, -6) \
  X(OUT_OF_RESOURCES, -5) X(INVALID_VALUE, -30) X(INVALID_OPERATION, -59) X(INVALID_BUFFER_SIZE, -61) \
  X(PLATFORM_NAME, 0x0902) X(CONTEXT_PLATFORM, 0x1084) \
  X(DEVICE_TYPE_CPU, 2) X(DEVICE_TYPE_GPU, 4) X(DEVICE_TYPE_ALL, 0xffffffff) \
  X(DEVICE_TYPE, 0x1000) X(DEVICE_MAX_COMPUTE_UNITS, 0x1002) X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) \
  X(DEVICE_MAX_WORK_ITEM_SIZES, 0x1005) X(DEVICE_ADDRESS_BITS, 0x100d) X(DEVICE_LOCAL_MEM_SIZE, 0x1023) \
  X(DEVICE_AVAILABLE, 0x1027) X(DEVICE_NAME, 0x102b) X(DRIVER_VERSION, 0x102d) X(DEVICE_VERSION, 0x102f) \
  X(DEVICE_ENDIAN_LITTLE, 0x1026) X(DEVICE_COMPILER_AVAILABLE, 0x1028) X(DEVICE_PROFILE, 0x102e) \
  X(DEVICE_EXTENSIONS, 0x1030) X(DEVICE_PLATFORM, 0x1031) X(DEVICE_DOUBLE_FP_CONFIG, 0x1032) \
  X(DEVICE_IL_VERSION, 0x105b) X(DEVICE_VENDOR_ID, 0x1001) X(DEVICE_PCI_BUS_INFO_KHR, 0x410f) \
  X(DEVICE_ATOMIC_FENCE_CAPABILITIES, 0x1064) X(DEVICE_ATOMIC_ORDER_SEQ_CST, 4) X(DEVICE_ATOMIC_SCOPE_DEVICE, 0x20) \
  X(DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, 0x1069) X(DEVICE_UUID_KHR, 0x106a) \
  X(DEVICE_SUB_GROUP_SIZES_INTEL, 0x4108) X(DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT, 0x4231) \
  X(DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT, 2) X(DEVICE_LOCAL_FP_ATOMIC_ADD_EXT, 0x20000) \
  X(QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1) X(QUEUE_PROFILING_ENABLE, 2) \
  X(QUEUE_CONTEXT, 0x1090) X(QUEUE_DEVICE, 0x1091) X(QUEUE_PROPERTIES, 0x1093) \
  X(MEM_READ_WRITE, 1) X(MEM_USE_HOST_PTR, 8) X(MEM_SIZE, 0x1102) X(MEM_CONTEXT, 0x1106) \
  X(PROGRAM_BUILD_LOG, 0x1183) X(KERNEL_WORK_GROUP_SIZE, 0x11b0) \
  X(PROFILING_COMMAND_START, 0x1282) X(PROFILING_COMMAND_END, 0x1283)
// clang-format on

#define KILN_OPENCL_CONSTANT(name, value) inline constexpr auto name = value;
KILN_OPENCL_CONSTANTS(KILN_OPENCL_CONSTANT)

struct Api {
#define KILN_OPENCL_FIELD(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  KILN_OPENCL_FUNCTIONS(KILN_OPENCL_FIELD)
  KILN_OPENCL_OPTIONAL_FUNCTIONS(KILN_OPENCL_FIELD)
};

} // namespace kiln::stub::cl
