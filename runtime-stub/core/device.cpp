#include "runtime-stub/core/device.hpp"

#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/filter.hpp"
#include "targets/descriptor/text.hpp"

#include <cstdio>
#include <cstdlib>

namespace kiln::stub {
namespace {

/// Never destroyed: static objects of the program may use devices until the very end.
struct Registry {
  std::mutex mutex;
  std::array<std::optional<Devices>, detail::backendNames.size()> visible;
  Devices all; ///< With the adopted ones.
};

Registry &registry() {
  static auto *const instance = new Registry;
  return *instance;
}

constinit std::atomic<bool> exiting;

kiln_device &addDevice(Driver &driver, const std::string &id, const std::string &filter) {
  const DeviceFacts &facts = driver.facts;
  auto &device = *new kiln_device;
  registry().all.push_back(&device);
  device.driver = &driver;
  device.id = id;
  device.filter = filter;
  device.descriptor = print(facts.capabilities);
  device.label = detail::formatted("%s (%s)", facts.name.c_str(), filter.c_str());
  device.info = {device.id.c_str(),
                 facts.name.c_str(),
                 facts.driverName.c_str(),
                 spelling(facts.capabilities.backend),
                 spelling(facts.capabilities.deviceType),
                 device.filter.c_str(),
                 device.descriptor.c_str(),
                 facts.native};
  return device;
}

/// Each Vulkan instance has handles of its own.
bool isSameDevice(const kiln_device &device, const Driver &driver) {
  return device.capabilities().backend == Backend::Vulkan
             ? device.driver->facts.identity == driver.facts.identity
             : device.info.native_device == driver.facts.native;
}

Devices discoverVisible(const BackendEntry &entry, const Filter &selector) {
  const char *backend = spelling(entry.backend);
  Drivers drivers;
  if (entry.discover(drivers) != KILN_OK)
    log("%s: %s", backend, api::last_error());
  std::vector<Driver *> found;
  Devices visible;
  std::array<unsigned, detail::deviceTypeNames.size()> ofType{};
  for (std::uint32_t i = 0; i < drivers.size(); ++i) {
    const DeviceFacts &facts = found.emplace_back(drivers[i].get())->facts;
    if (!isVisible(selector, facts.capabilities, i))
      continue;
    unsigned twins = 0;
    for (std::uint32_t earlier = 0; earlier < i; ++earlier)
      twins += found[earlier]->facts.identity == facts.identity ? 1 : 0;
    std::string id = detail::formatted("%s:%s", backend, facts.identity.c_str());
    if (twins > 0)
      detail::appendFormatted(id, "#%u", twins);
    const DeviceType type = facts.capabilities.deviceType;
    const unsigned number = ofType[static_cast<std::size_t>(type)]++;
    visible.push_back(&addDevice(*drivers[i].release(), id,
                                 detail::formatted("%s:%s:%u", backend, spelling(type), number)));
  }
  return visible;
}

} // namespace

Status devicesOf(const BackendEntry &backend, const Devices *&devices) {
  const Lock lock(registry().mutex);
  auto &visible = registry().visible[static_cast<std::size_t>(backend.backend)];
  if (!visible) {
    Filter selector;
    const char *text = std::getenv("ONEAPI_DEVICE_SELECTOR");
    if (const std::string fault = parseSelector(text != nullptr ? text : "", selector); !fault.empty())
      return fail(KILN_ERROR_FILTER_SYNTAX, "syntax error in ONEAPI_DEVICE_SELECTOR='%s': %s", text,
                  fault.c_str());
    bool anyAccepts = false;
    bool mayShow = false;
    for (const FilterTerm &term : selector) {
      anyAccepts |= !term.discards;
      mayShow |= !term.discards && term.backend.value_or(backend.backend) == backend.backend;
    }
    visible = mayShow || !anyAccepts ? discoverVisible(backend, selector) : Devices();
  }
  devices = &*visible;
  return KILN_OK;
}

std::string devicePresenceNote() {
  std::string note = "\nDevices present:";
  kiln_device *device = nullptr;
  std::size_t count = 0;
  api::device_count(&count);
  for (std::size_t i = 0; i < count && api::device_at(i, &device) == KILN_OK; ++i)
    detail::appendFormatted(note, "\n  %zu  %s  %s", i, device->info.filter, device->info.name);
  if (count == 0)
    note += " none (KILN_LOG=1 says why a driver is absent)";
  if (const char *selector = std::getenv("ONEAPI_DEVICE_SELECTOR"))
    detail::appendFormatted(note, "\nONEAPI_DEVICE_SELECTOR='%s' may hide others", selector);
  return note;
}

Status openDevice(kiln_device &device) {
  const Lock lock(device.mutex);
  if (!device.isOpen) {
    KILN_TRY(device.driver->open());
    device.isOpen = true;
    // Exit handlers run in reverse order, so this one runs before those that the driver has added.
    std::atexit(beginExit);
  }
  return KILN_OK;
}

kiln_device &adoptedDevice(Driver &driver, const kiln_device &sibling) {
  const Lock lock(registry().mutex);
  const kiln_device *same = &sibling;
  for (kiln_device *device : registry().all) {
    if (device->driver == &driver)
      return *device;
    if (device->capabilities().backend == sibling.capabilities().backend && isSameDevice(*device, driver))
      same = device;
  }
  const bool isKnown = isSameDevice(*same, driver);
  const std::string id =
      detail::formatted("%s:%s#adopted", sibling.info.backend, driver.facts.identity.c_str());
  return addDevice(driver, isKnown ? same->id : id, isKnown ? same->filter : sibling.info.backend);
}

bool isExiting() { return exiting; }

void beginExit() {
  Devices all;
  {
    const Lock lock(registry().mutex);
    all = registry().all;
  }
  for (kiln_device *device : all)
    if (!exiting && api::device_wait(device) == KILN_ERROR_KERNEL_FAILED)
      std::fprintf(stderr, "kiln: %s\n", api::last_error());
  exiting = true;
}

Status api::device_count(size_t *count) {
  KILN_NEED(count);
  *count = 0;
  for (const BackendEntry &backend : backends()) {
    const Devices *devices = nullptr;
    KILN_TRY(devicesOf(backend, devices));
    *count += devices->size();
  }
  return KILN_OK;
}

Status api::device_at(size_t index, kiln_device **device) {
  KILN_NEED(device);
  std::size_t remaining = index;
  for (const BackendEntry &backend : backends()) {
    const Devices *devices = nullptr;
    KILN_TRY(devicesOf(backend, devices));
    if (remaining < devices->size()) {
      *device = (*devices)[remaining];
      return KILN_OK;
    }
    remaining -= devices->size();
  }
  return fail(KILN_ERROR_NO_DEVICE, "no device has the index %td%s", static_cast<std::ptrdiff_t>(index),
              devicePresenceNote().c_str());
}

const kiln_device_info *api::device_get_info(kiln_device *device) {
  return device != nullptr ? &device->info : nullptr;
}

Status api::device_detach(kiln_device *device) {
  KILN_NEED(device);
  KeptFailure failure;
  failure.keep(device_wait(device));
  failure.keep(device->driver->detach());
  return failure.report();
}

Status api::device_native_context(kiln_device *device, void **context) {
  KILN_NEED(device, context);
  KILN_TRY(openDevice(*device));
  *context = device->driver->facts.context;
  return KILN_OK;
}

} // namespace kiln::stub
