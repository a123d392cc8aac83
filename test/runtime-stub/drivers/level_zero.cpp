// A Level Zero driver for the real loader, with one card (device 4) that has no fp64 and takes SPIR-V 1.2.
#include "test/runtime-stub/drivers/machine.hpp"

#include <cstring>
#include <level_zero/ze_ddi.h>

namespace {

using fake::Kind;
using fake::machine;

constexpr int zeMachineDevice = 4;
constexpr std::uint32_t computeOrdinal = 1;
/// Room for what newer loaders keep at the start of each handle.
std::array<void *, 16> theDriver, theDevice, theContext;
/// Microseconds, on a counter of 36 bits.
std::uint64_t ticks = 0;

void expectType(const auto *structure, ze_structure_type_t type) {
  machine().expect(structure->stype == type, "a structure with the wrong stype");
}

void expectContext(const void *context) { machine().expect(context == &theContext, "a foreign context"); }

template <class Handle>
void listOne(std::uint32_t *count, Handle *handles, void *object) {
  *count = 1;
  if (handles != nullptr)
    *handles = static_cast<Handle>(object);
}

/// Commands in a list may run in any order, unless a barrier stands between them.
void beginCommand(ze_command_list_handle_t list) {
  fake::Object *stream = machine().find(list, Kind::Stream);
  machine().expect(!stream->flag, "two commands with no barrier between them");
  stream->flag = true;
}

void signalEvent(ze_event_handle_t event, ze_command_list_handle_t list) {
  if (event == nullptr)
    return;
  machine().expect(machine().find(event, Kind::Event)->submitted == 0,
                   "an event was signalled with no reset");
  machine().record(event, list);
}

template <class Handle, Kind kind>
ze_result_t destroyHandle(Handle handle) {
  const fake::Call call("zeDestroy");
  machine().destroy(handle, kind);
  return ZE_RESULT_SUCCESS;
}

} // namespace

#define ZE_CALL(name, ...)                                                                                   \
  {                                                                                                          \
    const fake::Call call(name);                                                                             \
    __VA_ARGS__;                                                                                             \
    return ZE_RESULT_SUCCESS;                                                                                \
  }

#define ZE_TABLE(Name, name, ...)                                                                            \
  ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t, [[maybe_unused]] ze_##name##_dditable_t *table) { \
    __VA_ARGS__;                                                                                             \
    return ZE_RESULT_SUCCESS;                                                                                \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// clang-format off
ZE_TABLE(Global, global, table->pfnInit = [](ze_init_flags_t) ZE_CALL("zeInit", {}))

ZE_TABLE(Driver, driver,
  table->pfnGet = [](std::uint32_t *count, ze_driver_handle_t *drivers)
    ZE_CALL("zeDriverGet", listOne(count, drivers, &theDriver));
  table->pfnGetProperties = [](auto, ze_driver_properties_t *properties) ZE_CALL("zeDriverGetProperties",
    expectType(properties, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
    properties->driverVersion = 0x103);
  table->pfnGetExtensionProperties = [](auto, std::uint32_t *count, ze_driver_extension_properties_t *extensions)
    ZE_CALL("zeDriverGetExtensionProperties",
      machine().expect(*count >= 2, "no room for the extensions");
      *count = 2;
      std::strcpy(extensions[0].name, ZE_FLOAT_ATOMICS_EXT_NAME);
      std::strcpy(extensions[1].name, ZE_SUBGROUPS_EXT_NAME)))

ZE_TABLE(Device, device,
  table->pfnGet = [](auto, std::uint32_t *count, ze_device_handle_t *devices)
    ZE_CALL("zeDeviceGet", listOne(count, devices, &theDevice));
  table->pfnGetProperties = [](auto, ze_device_properties_t *p) ZE_CALL("zeDeviceGetProperties",
    expectType(p, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    p->type = ZE_DEVICE_TYPE_GPU;
    p->maxMemAllocSize = 1 << 20;
    p->timerResolution = 1000;
    p->timestampValidBits = 36;
    p->kernelTimestampValidBits = 32;
    std::strcpy(p->name, "Test Iris"));
  table->pfnGetComputeProperties = [](auto, ze_device_compute_properties_t *p) ZE_CALL("zeDeviceGetComputeProperties",
    expectType(p, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
    *p = {p->stype, nullptr, 1024, 1024, 1024, 64, UINT32_MAX, UINT32_MAX, UINT32_MAX, 65536, 3, {8, 16, 32}});
  table->pfnGetModuleProperties = [](auto, ze_device_module_properties_t *p) ZE_CALL("zeDeviceGetModuleProperties",
    expectType(p, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
    expectType(static_cast<ze_float_atomic_ext_properties_t *>(p->pNext), ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
    p->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
    p->flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS);
  table->pfnGetCommandQueueGroupProperties = [](auto, std::uint32_t *count, ze_command_queue_group_properties_t *groups)
    ZE_CALL("zeDeviceGetCommandQueueGroupProperties",
      *count = 2;
      for (std::uint32_t i = 0; groups != nullptr && i < 2; ++i) {
        expectType(groups + i, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        groups[i].flags = i == computeOrdinal ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
                                              : ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
      }))

ZE_TABLE(Context, context,
  table->pfnCreate = [](auto, const ze_context_desc_t *desc, ze_context_handle_t *context) ZE_CALL("zeContextCreate",
    expectType(desc, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    *context = reinterpret_cast<ze_context_handle_t>(&theContext)))

ZE_TABLE(CommandList, command_list,
  table->pfnCreateImmediate = [](auto context, auto, const ze_command_queue_desc_t *desc, ze_command_list_handle_t *list)
    ZE_CALL("zeCommandListCreateImmediate",
      expectContext(context);
      expectType(desc, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
      machine().expect(desc->ordinal == computeOrdinal, "a list in a group that cannot compute");
      *list = reinterpret_cast<ze_command_list_handle_t>(machine().create(Kind::Stream, zeMachineDevice)));
  table->pfnDestroy = destroyHandle<ze_command_list_handle_t, Kind::Stream>;
  table->pfnAppendBarrier = [](auto list, auto event, auto, auto) {
    const fake::Call call("zeCommandListAppendBarrier");
    machine().find(list, Kind::Stream)->flag = false;
    signalEvent(event, list);
    return ZE_RESULT_SUCCESS;
  };
  table->pfnAppendMemoryCopy = [](auto list, void *to, const void *from, size_t bytes, auto, auto, auto)
    ZE_CALL("zeCommandListAppendMemoryCopy",
      beginCommand(list);
      const bool toDevice = machine().isDeviceMemory(to, 1);
      machine().copy(list, to, from, bytes, toDevice, !toDevice));
  table->pfnAppendLaunchKernel = [](auto list, auto kernel, const ze_group_count_t *n, auto event, auto, auto)
    ZE_CALL("zeCommandListAppendLaunchKernel",
      beginCommand(list);
      const fake::Object *state = machine().find(kernel, Kind::Function);
      machine().launch(list, kernel, {0, {}, {}, {n->groupCountX, n->groupCountY, n->groupCountZ}, state->groupSize,
                                      state->localBytes, state->arguments});
      machine().submit(list, [] { ticks += machine().ticksPerLaunch; });
      signalEvent(event, list));
  table->pfnAppendWriteGlobalTimestamp = [](auto list, std::uint64_t *to, auto event, auto, auto)
    ZE_CALL("zeCommandListAppendWriteGlobalTimestamp",
      beginCommand(list);
      machine().submit(list, [to] {
        if (machine().expect(machine().isDeviceMemory(to, sizeof *to), "a timestamp in memory that the device cannot reach"))
          *to = ticks % (std::uint64_t{1} << 36);
      });
      signalEvent(event, list)))

ZE_TABLE(EventPool, event_pool,
  table->pfnCreate = [](auto context, const ze_event_pool_desc_t *desc, auto, auto, ze_event_pool_handle_t *pool)
    ZE_CALL("zeEventPoolCreate",
      expectContext(context);
      expectType(desc, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
      machine().expect((desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) != 0, "a pool that the host cannot wait on");
      *pool = reinterpret_cast<ze_event_pool_handle_t>(machine().create(Kind::EventPool, zeMachineDevice)));
  table->pfnDestroy = destroyHandle<ze_event_pool_handle_t, Kind::EventPool>)

ZE_TABLE(Event, event,
  table->pfnCreate = [](auto pool, const ze_event_desc_t *desc, ze_event_handle_t *event) ZE_CALL("zeEventCreate",
    expectType(desc, ZE_STRUCTURE_TYPE_EVENT_DESC);
    machine().find(pool, Kind::EventPool);
    *event = reinterpret_cast<ze_event_handle_t>(machine().create(Kind::Event, zeMachineDevice)));
  table->pfnDestroy = [](ze_event_handle_t event) {
    const fake::Call call("zeEventDestroy");
    const fake::Object *state = machine().find(event, Kind::Event);
    machine().expect(state->parent == nullptr || state->parent->done >= state->submitted, "an event was destroyed in use");
    return destroyHandle<ze_event_handle_t, Kind::Event>(event);
  };
  table->pfnHostSynchronize = [](ze_event_handle_t event, std::uint64_t) {
    const fake::Call call("zeEventHostSynchronize");
    fake::Object *state = machine().find(event, Kind::Event);
    if (machine().expect(state->submitted != 0, "a wait that would never end") && state->parent != nullptr)
      machine().runUpTo(*state->parent, state->submitted);
    return ZE_RESULT_SUCCESS;
  };
  table->pfnHostReset = [](auto event) {
    const fake::Call call("zeEventHostReset");
    machine().find(event, Kind::Event)->submitted = 0;
    return ZE_RESULT_SUCCESS;
  })

ZE_TABLE(Mem, mem,
  table->pfnAllocDevice = [](auto context, const ze_device_mem_alloc_desc_t *desc, size_t bytes, size_t, auto, void **memory)
    ZE_CALL("zeMemAllocDevice",
      expectContext(context);
      expectType(desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
      machine().expect((bytes > 1 << 20) == (desc->pNext != nullptr), "a large allocation without relaxed limits");
      *memory = machine().allocate(zeMachineDevice, bytes));
  table->pfnAllocHost = [](auto context, const ze_host_mem_alloc_desc_t *desc, size_t bytes, size_t, void **memory)
    ZE_CALL("zeMemAllocHost",
      expectContext(context);
      expectType(desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
      *memory = machine().allocate(zeMachineDevice, bytes));
  table->pfnGetAllocProperties = [](auto, const void *address, ze_memory_allocation_properties_t *p, auto)
    ZE_CALL("zeMemGetAllocProperties",
      expectType(p, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
      p->type = machine().isDeviceMemory(address, 1) ? ZE_MEMORY_TYPE_DEVICE : ZE_MEMORY_TYPE_UNKNOWN);
  table->pfnFree = [](auto, void *memory) { return destroyHandle<void *, Kind::Memory>(memory); })

ZE_TABLE(Module, module,
  table->pfnCreate = [](auto context, auto, const ze_module_desc_t *desc, ze_module_handle_t *module, auto)
    ZE_CALL("zeModuleCreate",
      expectContext(context);
      expectType(desc, ZE_STRUCTURE_TYPE_MODULE_DESC);
      machine().expect(desc->format == ZE_MODULE_FORMAT_IL_SPIRV, "a module that is not SPIR-V");
      *module = reinterpret_cast<ze_module_handle_t>(machine().loadModule(
          zeMachineDevice, {reinterpret_cast<const char *>(desc->pInputModule), desc->inputSize}));
      if (*module == nullptr) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
  table->pfnDestroy = destroyHandle<ze_module_handle_t, Kind::Module>)

ZE_TABLE(Kernel, kernel,
  table->pfnCreate = [](auto module, const ze_kernel_desc_t *desc, ze_kernel_handle_t *kernel) ZE_CALL("zeKernelCreate",
    expectType(desc, ZE_STRUCTURE_TYPE_KERNEL_DESC);
    *kernel = reinterpret_cast<ze_kernel_handle_t>(
        machine().create(Kind::Function, zeMachineDevice, desc->pKernelName, machine().find(module, Kind::Module))));
  table->pfnSetIndirectAccess = [](auto, ze_kernel_indirect_access_flags_t flags) ZE_CALL("zeKernelSetIndirectAccess",
    machine().expect((flags & ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE) != 0, "device memory left out of indirect access"));
  table->pfnDestroy = destroyHandle<ze_kernel_handle_t, Kind::Function>;
  table->pfnGetProperties = [](auto, ze_kernel_properties_t *p) ZE_CALL("zeKernelGetProperties",
    expectType(p, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    p->maxSubgroupSize = 8;
    p->maxNumSubgroups = 64);
  table->pfnSetGroupSize = [](auto kernel, std::uint32_t x, std::uint32_t y, std::uint32_t z)
    ZE_CALL("zeKernelSetGroupSize", machine().find(kernel, Kind::Function)->groupSize = {x, y, z});
  table->pfnSetArgumentValue = [](auto kernel, std::uint32_t index, size_t size, const void *value)
    ZE_CALL("zeKernelSetArgumentValue", machine().setArgument(kernel, index, size, value)))

ZE_TABLE(CommandQueue, command_queue, {})
ZE_TABLE(Fence, fence, {})
ZE_TABLE(Image, image, {})
ZE_TABLE(ModuleBuildLog, module_build_log, {})
ZE_TABLE(PhysicalMem, physical_mem, {})
ZE_TABLE(Sampler, sampler, {})
ZE_TABLE(VirtualMem, virtual_mem, {})
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The loader also insists on the tables for tools and system management, which stay empty.
#define EMPTY_TABLE(name)                                                                                    \
  extern "C" ze_result_t name##ProcAddrTable(ze_api_version_t, void *) { return ZE_RESULT_SUCCESS; }
// clang-format off
EMPTY_TABLE(zesGetDriver) EMPTY_TABLE(zesGetDevice) EMPTY_TABLE(zesGetScheduler)
EMPTY_TABLE(zesGetPerformanceFactor) EMPTY_TABLE(zesGetPower) EMPTY_TABLE(zesGetFrequency)
EMPTY_TABLE(zesGetEngine) EMPTY_TABLE(zesGetStandby) EMPTY_TABLE(zesGetFirmware)
EMPTY_TABLE(zesGetMemory) EMPTY_TABLE(zesGetFabricPort) EMPTY_TABLE(zesGetTemperature)
EMPTY_TABLE(zesGetPsu) EMPTY_TABLE(zesGetFan) EMPTY_TABLE(zesGetLed)
EMPTY_TABLE(zesGetRas) EMPTY_TABLE(zesGetDiagnostics) EMPTY_TABLE(zetGetDevice)
EMPTY_TABLE(zetGetContext) EMPTY_TABLE(zetGetCommandList) EMPTY_TABLE(zetGetModule)
EMPTY_TABLE(zetGetKernel) EMPTY_TABLE(zetGetMetricGroup) EMPTY_TABLE(zetGetMetric)
EMPTY_TABLE(zetGetMetricStreamer) EMPTY_TABLE(zetGetMetricQueryPool) EMPTY_TABLE(zetGetMetricQuery)
EMPTY_TABLE(zetGetDebug)
EMPTY_TABLE(zetGetMetricGroupExp) EMPTY_TABLE(zetGetTracerExp)
ZE_TABLE(DeviceExp, device_exp, {}) ZE_TABLE(EventExp, event_exp, {}) ZE_TABLE(ImageExp, image_exp, {})
ZE_TABLE(KernelExp, kernel_exp, {}) ZE_TABLE(FabricEdgeExp, fabric_edge_exp, {})
ZE_TABLE(FabricVertexExp, fabric_vertex_exp, {})
    // clang-format on
