// Exit and fork. A driver does not outlive its own exit handlers, and its threads are not in a child of fork,
// so its devices are gone from then on. The host device always works.
#pragma once

#include "runtime-stub/core/device.hpp"

#include <mutex>

namespace kiln::stub {

/// Guards the lists of devices and hooks, and all else that the whole process shares. `fork` waits for it.
/// It is taken before the host device's mutex. A thread may take it twice, as it does when a driver forks.
class ProcessLock {
public:
  ProcessLock();
  ProcessLock(const ProcessLock &) = delete;
  ~ProcessLock();
};

/// A mutex that is held across calls to drivers, which `fork` therefore cannot wait for.
class ForkSafeMutex {
public:
  /// In a child of fork it is free, whoever held it.
  std::mutex &get();

private:
  std::mutex mutex;
  unsigned forks = 0;
};

/// The device that was added last. Each knows the one before.
kiln_device *latestDevice();
/// The caller holds the process's lock.
void addToProcess(kiln_device &device);

/// Has the device taken out of use before the exit handlers run that its driver has added so far.
void closeAtExit(kiln_device &device);
/// Has all queues waited for, and `isExiting` made true, before the static objects go that exist now.
void beginExitBeforeStatics();

/// Whether static objects are being destroyed.
bool isExiting();
/// Fails at exit, when the statics that a driver's compiler made on its first use may be gone.
Status checkMayCompile();

Status explainGone(const kiln_device &device);
inline Status checkNotGone(const kiln_device &device) {
  return device.goneBecause.load(std::memory_order_relaxed) == nullptr ? KILN_OK : explainGone(device);
}

/// Whether what is released on the device is left for the end of the process to free.
inline bool isLeftToSystem(const kiln_device &device) { return isExiting() || device.goneBecause != nullptr; }

/// Keeps the shared object that holds an address from being unloaded.
void keepLoaded(const void *address);

} // namespace kiln::stub
