// The devices of this process. Each back end's driver is opened when its devices are first asked for.
#pragma once

#include "runtime-stub/core/driver.hpp"

#include <atomic>
#include <mutex>

struct kiln_device {
  kiln::stub::Driver *driver = nullptr;
  std::string id, filter, descriptor;
  kiln_device_info info{};

  /// Guards what follows, the bookkeeping of the device's queues and buffers, and dispatches. Nobody holds it
  /// while waiting for the device, except in the rare cases that say so.
  std::mutex mutex;
  bool isOpen = false;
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

/// The visible devices of one back end. Fails only if ONEAPI_DEVICE_SELECTOR is malformed.
Status devicesOf(const BackendEntry &backend, const Devices *&devices);

/// Lines that list every device, for the end of a message.
std::string devicePresenceNote();

Status openDevice(kiln_device &device);

/// The device for a Driver that was made for a caller's own context.
kiln_device &adoptedDevice(Driver &driver, const kiln_device &sibling);

/// Once the process is exiting, drivers may be gone, so what is released is left to the system.
bool isExiting();

/// Waits for every queue, writes to standard error what no wait has reported, and makes isExiting true.
void beginExit();

} // namespace kiln::stub
