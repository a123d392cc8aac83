// The devices of this process. Each back end's driver is opened when its devices are first asked for.
#pragma once

#include "runtime-stub/core/driver.hpp"

#include <atomic>
#include <mutex>

struct kiln_device {
  kiln::stub::Driver *driver = nullptr;
  std::string id, filter, descriptor;
  kiln_device_info info{};
  kiln_device *earlier = nullptr;
  std::size_t threadStackBytes = 0;                ///< What its driver's threads are known to have.
  std::atomic<const char *> goneBecause = nullptr; ///< Once set, neither the driver nor `mutex` is touched.
  std::atomic<bool> hasNewCode = false;            ///< A kernel was loaded since the last wait.

  /// Guards what follows, the bookkeeping of the device's queues and buffers, and dispatches. Nobody holds it
  /// while waiting for the device, except in the rare cases that say so.
  std::mutex mutex;
  std::atomic<bool> isOpen = false;
  std::uint64_t lastTicket = 0; ///< Numbers the device's queues and its work, in order.
  std::vector<kiln_queue *> queues;
  kiln::stub::KeptFailure orphanedFailure; ///< From a queue that is gone.

  const kiln::stub::Capabilities &capabilities() const { return driver->facts.capabilities; }
  /// "NAME (FILTER)", for messages.
  std::string label;
};

namespace kiln::stub {

using Lock = std::lock_guard<std::mutex>;
using Devices = std::vector<kiln_device *>;

/// All that the back end has, whatever ONEAPI_DEVICE_SELECTOR says.
const std::vector<Driver *> &driversOf(Backend backend);

/// The visible devices of one back end. Fails only if ONEAPI_DEVICE_SELECTOR is malformed.
Status devicesOf(const BackendEntry &backend, const Devices *&devices);

/// Lines that list every device, for the end of a message.
std::string devicePresenceNote();

Status openDevice(kiln_device &device);

/// The device for a Driver that was made for a caller's own context.
kiln_device &adoptedDevice(Driver &driver, const kiln_device &sibling);

} // namespace kiln::stub
