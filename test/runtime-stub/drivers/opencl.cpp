// An OpenCL loader with two platforms of one card each (devices 5 and 6), defined against CL/cl.h. A cl_mem
// is its memory's address.
#include "test/runtime-stub/drivers/machine.hpp"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <cstring>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-sizeof-expression)
namespace {

using fake::Kind;
using fake::machine;

/// A platform, its device and the stub's context on it are all one of these. The last is a caller's context.
std::array<int, 3> owners{5, 6, 6};

int openClDevice(const void *owner) { return *static_cast<const int *>(owner); }

template <class Handle>
Handle made(void *object, cl_int *code) {
  *code = object != nullptr ? CL_SUCCESS : CL_INVALID_VALUE;
  return static_cast<Handle>(object);
}

cl_int answer(const void *bytes, size_t count, size_t room, void *value, size_t *needed) {
  if (needed != nullptr)
    *needed = count;
  if (value != nullptr && room < count)
    return CL_INVALID_VALUE;
  if (value != nullptr)
    std::memcpy(value, bytes, count);
  return CL_SUCCESS;
}

template <class T>
cl_int answerWith(T result, size_t room, void *value, size_t *needed) {
  return answer(static_cast<const void *>(&result), sizeof result, room, value, needed);
}

void recordEvent(cl_command_queue queue, cl_event *event) {
  if (event == nullptr)
    return;
  *event =
      reinterpret_cast<cl_event>(machine().create(Kind::Event, machine().find(queue, Kind::Stream)->device));
  machine().record(*event, queue);
}

char *byteOf(cl_mem memory, size_t offset) { return reinterpret_cast<char *>(memory) + offset; }

} // namespace

void *fake::createForeignOpenClQueue() {
  Object *queue = machine().create(Kind::Stream, owners[2]);
  queue->flag = true;
  return queue;
}

#define CL_CALL(...)                                                                                         \
  {                                                                                                          \
    const fake::Call call(__func__);                                                                         \
    __VA_ARGS__;                                                                                             \
    return CL_SUCCESS;                                                                                       \
  }
#define CL_QUERY size_t room, void *value, size_t *needed
#define CL_EVENTS cl_uint, const cl_event *, cl_event *

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, CL_QUERY) {
  static const std::map<cl_device_info, std::string> texts{
      {CL_DEVICE_NAME, "Test Mali"},
      {CL_DEVICE_VERSION, "OpenCL 3.0"},
      {CL_DEVICE_PROFILE, "FULL_PROFILE"},
      {CL_DEVICE_EXTENSIONS, "cl_khr_subgroups cl_khr_subgroup_shuffle"},
      {CL_DEVICE_IL_VERSION, "SPIR-V_1.2"}};
  static const std::map<cl_device_info, cl_uint> words{{CL_DEVICE_AVAILABLE, CL_TRUE},
                                                       {CL_DEVICE_COMPILER_AVAILABLE, CL_TRUE},
                                                       {CL_DEVICE_ENDIAN_LITTLE, CL_TRUE},
                                                       {CL_DEVICE_ADDRESS_BITS, 64}};
  static const std::map<cl_device_info, cl_ulong> longs{
      {CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, 512},
      {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
       CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP},
      {CL_DEVICE_LOCAL_MEM_SIZE, 65536}};
  if (key == CL_DEVICE_PLATFORM)
    return answerWith(device, room, value, needed);
  if (key == CL_DEVICE_MAX_WORK_ITEM_SIZES)
    return answerWith(std::array<size_t, 3>{512, 512, 64}, room, value, needed);
  if (texts.contains(key))
    return answer(texts.at(key).c_str(), texts.at(key).size() + 1, room, value, needed);
  if (words.contains(key))
    return answerWith(words.at(key), room, value, needed);
  return longs.contains(key) ? answerWith(longs.at(key), room, value, needed) : CL_INVALID_VALUE;
}

// clang-format off
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) CL_CALL(
  for (cl_uint i = 0; i < room; ++i) platforms[i] = reinterpret_cast<cl_platform_id>(&owners.at(i));
  if (count != nullptr) *count = 2)
cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, CL_QUERY) { return answer("Test", 5, room, value, needed); }
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type, cl_uint room, cl_device_id *devices, cl_uint *count) CL_CALL(
  if (room > 0) *devices = reinterpret_cast<cl_device_id>(platform);
  if (count != nullptr) *count = 1)
void *clGetExtensionFunctionAddressForPlatform(cl_platform_id, const char *) { return nullptr; }
cl_context clCreateContext(const cl_context_properties *, cl_uint, const cl_device_id *devices,
                           void (*)(const char *, const void *, size_t, void *), void *, cl_int *code) {
  return made<cl_context>(*devices, code);
}
cl_int clRetainContext(cl_context context) CL_CALL(
  machine().expect(static_cast<void *>(context) == &owners[2], "the stub retained its own context"))

// A queue's `flag` says that it is foreign, and `localBytes` counts its further references.
cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id, cl_command_queue_properties, cl_int *code) {
  const fake::Call call(__func__);
  return made<cl_command_queue>(machine().create(Kind::Stream, openClDevice(context)), code);
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info key, CL_QUERY) {
  const fake::Call call(__func__);
  const fake::Object *state = machine().find(queue, Kind::Stream);
  if (key == CL_QUEUE_PROPERTIES)
    return answerWith(cl_command_queue_properties{0}, room, value, needed);
  return answerWith(&owners.at(key == CL_QUEUE_CONTEXT && state->flag ? 2 : state->device - owners[0]), room, value, needed);
}
cl_int clRetainCommandQueue(cl_command_queue queue) CL_CALL(++machine().find(queue, Kind::Stream)->localBytes)
cl_int clReleaseCommandQueue(cl_command_queue queue) CL_CALL(
  if (machine().find(queue, Kind::Stream)->localBytes-- == 0) machine().destroy(queue, Kind::Stream))
cl_int clFlush(cl_command_queue queue) CL_CALL(machine().find(queue, Kind::Stream))
cl_int clFinish(cl_command_queue queue) CL_CALL(machine().synchronize(queue))
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint, const cl_event *, cl_event *event)
  CL_CALL(recordEvent(queue, event))
cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint, const cl_event *events, cl_event *)
  CL_CALL(fake::waitForEvent(queue, *events))
cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info, CL_QUERY)
  CL_CALL(answerWith(machine().find(event, Kind::Event)->submitted, room, value, needed))
cl_int clWaitForEvents(cl_uint, const cl_event *events) CL_CALL(
  const fake::Object *event = machine().find(*events, Kind::Event);
  machine().runUpTo(*event->parent, event->submitted))
cl_int clReleaseEvent(cl_event event) CL_CALL(machine().destroy(event, Kind::Event))

cl_mem clCreateBuffer(cl_context context, cl_mem_flags, size_t bytes, void *, cl_int *code) {
  const fake::Call call(__func__);
  return made<cl_mem>(machine().allocate(openClDevice(context), bytes), code);
}
cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info key, CL_QUERY) {
  const fake::Call call(__func__);
  const fake::Object *state = machine().find(memory, Kind::Memory);
  return key == CL_MEM_SIZE ? answerWith(state->text.size(), room, value, needed)
                            : answerWith(&owners.at(state->device - owners[0]), room, value, needed);
}
cl_int clReleaseMemObject(cl_mem memory) CL_CALL(machine().destroy(memory, Kind::Memory))
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool, size_t offset, size_t bytes, const void *from, CL_EVENTS)
  CL_CALL(machine().copy(queue, byteOf(to, offset), from, bytes, true, false))
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool, size_t offset, size_t bytes, void *to, CL_EVENTS)
  CL_CALL(machine().copy(queue, to, byteOf(from, offset), bytes, false, true))
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t fromOffset, size_t toOffset, size_t bytes, CL_EVENTS)
  CL_CALL(machine().copy(queue, byteOf(to, toOffset), byteOf(from, fromOffset), bytes, true, true))

cl_program clCreateProgramWithIL(cl_context context, const void *binary, size_t bytes, cl_int *code) {
  const fake::Call call(__func__);
  return made<cl_program>(machine().loadModule(openClDevice(context), {static_cast<const char *>(binary), bytes}), code);
}
cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id *, const char *, void (*)(cl_program, void *), void *)
  CL_CALL(machine().find(program, Kind::Module)->flag = true)
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, CL_QUERY) {
  return answer("a log", 6, room, value, needed);
}
cl_int clReleaseProgram(cl_program program) CL_CALL(machine().destroy(program, Kind::Module))
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code) {
  const fake::Call call(__func__);
  fake::Object *module = machine().find(program, Kind::Module);
  machine().expect(module->flag, "a kernel of a program that was not built");
  return made<cl_kernel>(machine().create(Kind::Function, module->device, name, module), code);
}
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_kernel_work_group_info, CL_QUERY) {
  return answerWith(size_t{512}, room, value, needed);
}
cl_int clReleaseKernel(cl_kernel kernel) CL_CALL(machine().destroy(kernel, Kind::Function))
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
  CL_CALL(machine().setArgument(kernel, index, size, value))
    // clang-format on

    cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t *,
                                  const size_t *global, const size_t *local, cl_uint, const cl_event *,
                                  cl_event *event) {
  const fake::Call call(__func__);
  const fake::Object *state = machine().find(kernel, Kind::Function);
  fake::Launch launch{0, {}, {}, {}, {}, state->localBytes, state->arguments};
  for (std::size_t d = 0; d < 3; ++d) {
    machine().expect(global[d] % local[d] == 0, "a range that is not whole groups");
    launch.groups[d] = static_cast<std::uint32_t>(global[d] / local[d]);
    launch.groupSize[d] = static_cast<std::uint32_t>(local[d]);
  }
  machine().launch(queue, kernel, launch);
  recordEvent(queue, event);
  return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-sizeof-expression)
