// A launch: check the arguments, find the device and the variant, choose an entry point, and dispatch.
#include "runtime-stub/core/addresses.hpp"
#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/conditions.hpp"
#include "runtime-stub/core/device_choice.hpp"
#include "runtime-stub/core/staging.hpp"
#include "runtime-stub/core/thread_state.hpp"

#include <cstring>

namespace kiln::stub {
namespace {

class Launch {
public:
  Launch(const kiln_launch_config &config, Arguments &arguments, Binding &binding, kiln_queue &queue)
      : config(config), arguments(arguments), binding(binding), variant(*binding.variant), queue(queue),
        driver(*queue.device->driver) {}

  /// Leaves in `event` what must be released, even if it fails.
  Status run(kiln_event &event) {
    if (resolveRange(config, variant, range) != KILN_OK || checkLimits() != KILN_OK)
      return invalid("kernel '%s': %s", arguments.kernel.name.str(), api::last_error());
    if (arguments.holdsAddresses && !driver.facts.usesHostMemory && range.totalItems > 0)
      KILN_TRY(checkHeldAddresses(arguments, *queue.device));
    // At exit no later wait would report a failure.
    isAwaited = arguments.hasHostArrays || isExiting();
    if (!isAwaited)
      return submit(event);
    Staging staging(arguments, queue);
    KeptFailure failure;
    Status status = driver.facts.usesHostMemory || range.totalItems == 0 ? KILN_OK : staging.copyIn();
    if (status == KILN_OK)
      status = submit(event);
    // Copies in flight use the caller's memory, so this waits whatever happened.
    failure.keep(status);
    failure.keep(api::queue_wait(&queue));
    KILN_TRY(failure.report());
    return staging.copyOut();
  }

private:
  Status checkLimits() const {
    const DeviceFacts &device = driver.facts;
    const Size3 &group = range.group;
    if (!groupFits(group, binding.functions.back(), device))
      return invalid("groups of %ux%ux%u are too large: on %s it allows %u items, and at most %ux%ux%u%s",
                     group[0], group[1], group[2], queue.device->label.c_str(),
                     binding.functions.back().maxGroupSize, device.maxGroupShape[0], device.maxGroupShape[1],
                     device.maxGroupShape[2],
                     binding.functions.back().isLimitedByStack
                         ? "; the variables of more items do not fit on the driver's stack"
                         : "");
    const std::uint32_t offered = device.capabilities.localMemory.value_or(INT32_MAX);
    const std::uint32_t own = std::max(variant.localMemory, variant.dynamicLocalBase);
    if (config.local_bytes > offered - std::min(own, offered))
      return invalid("%zu bytes of dynamic local memory and its own %u exceed the %u of %s",
                     config.local_bytes, own, offered, queue.device->label.c_str());
    return KILN_OK;
  }

  /// A version with one item in a thread serves where none with the wanted count fits the launch.
  bool standsInFor(std::uint32_t items) const {
    bool wantedFits = false;
    for (const table::EntryPoint &other : variant.entries)
      wantedFits |= other.itemsPerThread[0] == items && launchAllows(other, range, arguments, driver.facts);
    return entry->itemsPerThread[0] == 1 && !wantedFits;
  }

  /// The first version whose conditions hold, or else the general entry point, which comes last.
  void chooseEntry() {
    const std::uint32_t items = config.items_per_thread != 0 ? config.items_per_thread : binding.tunedItems;
    for (std::size_t i = 0;; ++i) {
      const bool isGeneral = i + 1 == variant.entries.count;
      entry = &variant.entries[i];
      function = &binding.functions[i];
      if (!isGeneral && items != 0 && entry->itemsPerThread[0] != items && !standsInFor(items))
        continue;
      if (!isGeneral && !(launchAllows(*entry, range, arguments, driver.facts) &&
                          groupFits(range.group, *function, driver.facts)))
        continue;
      grid = planGrid(range, *entry, *function, driver.facts, binding.tunedGroup);
      if (isGeneral || gridAllows(*entry, range, grid))
        return;
    }
  }

  Status submit(kiln_event &event) {
    const std::unique_lock lock = lockForWork(queue);
    ++queue.references;
    event = {&queue, variant.target.str(), "", {}};
    if (range.totalItems == 0)
      return KILN_OK;
    chooseEntry();
    beginWork(queue);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (const kiln_arg &arg = arguments.given[i]; arg.kind == KILN_ARG_BUFFER && arg.buffer != nullptr)
        KILN_TRY(useBuffer(queue, *arg.buffer));
    const Status status = dispatchAll();
    event.entry = entry->symbol.str();
    event.internal[0] = queue.submitted;
    event.internal[1] = reinterpret_cast<std::uintptr_t>(timer.start);
    event.internal[2] = reinterpret_cast<std::uintptr_t>(timer.stop);
    return status == KILN_OK
               ? status
               : fail(status, "kernel '%s': %s", arguments.kernel.name.str(), api::last_error());
  }

  Status dispatchAll() {
    alignas(16) unsigned char block[detail::maxBlockBytes];
    const auto localBytes = static_cast<std::uint32_t>(variant.usesDynamicLocal ? config.local_bytes : 0);
    Dispatch work{function,
                  entry,
                  block,
                  {},
                  grid.groupSize,
                  variant.dynamicLocalBase + localBytes,
                  queue.timing ? &timer : nullptr,
                  true,
                  false,
                  isAwaited};
    for (; !work.isLast; work.isFirst = false) {
      KILN_TRY(fillParameters(block));
      for (std::size_t d = 0; d < 3; ++d) {
        work.groups[d] = static_cast<std::uint32_t>(
            std::min<std::uint64_t>(grid.groupsPerDispatch[d], grid.groups[d] - groupOffset[d]));
        work.items[d] = range.items[d] - groupOffset[d] * grid.groupSize[d];
      }
      work.isLast = !advanceGroupOffset();
      KILN_TRY(driver.dispatch(queue.handle, work));
    }
    return KILN_OK;
  }

  bool advanceGroupOffset() {
    for (std::size_t d = 0; d < 3; ++d) {
      if ((groupOffset[d] += grid.groupsPerDispatch[d]) < grid.groups[d])
        return true;
      groupOffset[d] = 0;
    }
    return false;
  }

  Status fillParameters(unsigned char *block) {
    if (entry->overflowBytes == 0)
      return writeParameters(block, nullptr);
    if (overflow == nullptr) {
      KILN_TRY(driver.allocate(entry->overflowBytes, overflow));
      queue.retired.push_back({overflow, entry->overflowBytes});
    }
    std::string spilled(entry->overflowBytes, '\0');
    KILN_TRY(writeParameters(block, reinterpret_cast<unsigned char *>(spilled.data())));
    KILN_TRY(driver.write(queue.handle, overflow, 0, spilled.data(), spilled.size()));
    // This waits with the device's mutex held, but only for kernels with kilobytes of arguments.
    return driver.finish(queue.handle);
  }

  Status writeParameters(unsigned char *block, unsigned char *spilled) {
    for (const table::Param &param : entry->params) {
      if (param.kind == ParamKind::Status && statusBuffer == nullptr)
        KILN_TRY(reportFor(queue, arguments.kernel, variant, statusBuffer));
      const std::uint64_t value = valueOf(param);
      copyLowBytes((param.spilled ? spilled : block) + param.offset, &value, param.size);
    }
    return KILN_OK;
  }

  /// The common sizes become single moves.
  static void copyLowBytes(void *to, const void *from, std::size_t bytes) {
    if (bytes == 8)
      std::memcpy(to, from, 8);
    else if (bytes == 4)
      std::memcpy(to, from, 4);
    else
      std::memcpy(to, from, bytes);
  }

  std::uint64_t valueOf(const table::Param &param) const {
    const std::size_t d = param.index;
    switch (param.kind) {
    case ParamKind::Value: {
      const kiln_arg &arg = arguments.given[param.arg];
      std::uint64_t bits = 0;
      copyLowBytes(&bits, static_cast<const char *>(arg.data) + d,
                   std::min<std::size_t>(param.size, arg.size - d));
      return bits;
    }
    case ParamKind::Pointer: {
      const Placement &place = arguments.placements[param.arg];
      return reinterpret_cast<std::uintptr_t>(place.memory) + (driver.facts.hasAddresses ? place.offset : 0);
    }
    case ParamKind::ByteOffset:
      return arguments.placements[param.arg].offset;
    case ParamKind::Length:
      // A pointer to void counts in bytes.
      return arguments.kernel.args[param.arg].type.str()[0] == 'v' ? arguments.placements[param.arg].end
                                                                   : arguments.placements[param.arg].count;
    case ParamKind::Extent:
      return arguments.given[param.arg].extents[d];
    case ParamKind::Stride:
      return static_cast<std::uint64_t>(arguments.given[param.arg].strides[d]);
    case ParamKind::Items:
      return range.items[d];
    case ParamKind::Start:
      return static_cast<std::uint64_t>(range.start[d]);
    case ParamKind::Step:
      return static_cast<std::uint64_t>(range.step[d]);
    case ParamKind::GroupOffset:
      return groupOffset[d];
    case ParamKind::GroupCount:
      return grid.groups[d];
    case ParamKind::LocalBytes:
      return config.local_bytes;
    case ParamKind::Status:
      return reinterpret_cast<std::uintptr_t>(statusBuffer);
    case ParamKind::Overflow:
      return reinterpret_cast<std::uintptr_t>(overflow);
    case ParamKind::LocalMemory:
      break;
    }
    return 0;
  }

  const kiln_launch_config &config;
  Arguments &arguments;
  Binding &binding;
  const table::Variant &variant;
  kiln_queue &queue;
  Driver &driver;

  Range range;
  bool isAwaited = false;
  const table::EntryPoint *entry = nullptr;
  Function *function = nullptr;
  Grid grid{};
  Count3 groupOffset{};
  Handle statusBuffer = nullptr;
  Handle overflow = nullptr;
  Timer timer;
};

} // namespace

Status api::launch(kiln_library *library, size_t kernel, const kiln_launch_config *config,
                   const kiln_arg *args, size_t arg_count, kiln_event *event) {
  if (event != nullptr)
    *event = {};
  KILN_NEED(library, config);
  KILN_NEED_NO_RESERVED(*config);
  KILN_TRY(checkKernelIndex(*library, kernel));
  const table::Kernel &described = library->table->kernels[kernel];
  Placement few[64];
  std::vector<Placement> many(described.args.count > std::size(few) ? described.args.count : 0);
  Arguments arguments{described, args, many.empty() ? few : many.data(), nullptr, false, false};
  KILN_TRY(checkArguments(arguments, arg_count, config->queue));

  if (arguments.device == nullptr)
    KILN_TRY(deviceForKernel(*library, kernel, arguments.device));
  KILN_TRY(checkNotGone(*arguments.device));
  KILN_TRY(checkArgumentsSuit(arguments, *arguments.device));
  Binding *binding = nullptr;
  KILN_TRY(bind(*library, kernel, *arguments.device, binding));
  kiln_queue *queue = config->queue;
  if (queue == nullptr)
    KILN_TRY(currentQueue(*arguments.device, queue));

  kiln_event made{};
  const Status status = Launch(*config, arguments, *binding, *queue).run(made);
  if (status == KILN_OK && event != nullptr)
    *event = made;
  else
    event_release(&made);
  return status == KILN_OK ? KILN_OK : reclaimAfter(status, *arguments.device);
}

} // namespace kiln::stub
